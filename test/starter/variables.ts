import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parse } from 'yaml';
import { PROGRAM } from '../../lab/sidecar.ts';

const input = readFileSync(new URL('caller.yaml', import.meta.url));

/**
 * What `inject --short-caches` gives a caller: the app's variables, and the cache that its sidecar declares.
 * The file goes to a scratch folder here. test/containers/pod.test.ts shows the kubelet making it.
 */
export async function shortCaches(): Promise<{ env: Record<string, string>; ownCache: string }> {
  const args = [PROGRAM, 'inject', '--workload', 'caller', '--caller-only', '--short-caches'];
  const injected = execFileSync(process.execPath, args, { input, encoding: 'utf8', stdio: 'pipe' });
  const { metadata, spec } = parse(injected).spec.template;
  const file = join(mkdtempSync(join(tmpdir(), 'short-caches-')), 'beans.xml');
  writeFileSync(file, metadata.annotations['nacos-prestop/short-caches']);
  const envOf = ([{ env }]) => Object.fromEntries(env.map(({ name, value }) => [name, value]));
  return {
    env: { ...envOf(spec.containers), SPRING_MAIN_SOURCES: `file:${file}` },
    ownCache: envOf(spec.initContainers).PRESTOP_OWN_CACHE,
  };
}
