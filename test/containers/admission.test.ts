import { cp, mkdtemp, readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { ROOT } from '../../lab/containers/command.ts';
import { kubectl } from '../../lab/containers/engines.ts';
import { Namespace } from '../../lab/kubelet/namespace.ts';
import { kindFlags, runInject, SIDECAR, SIDECAR_KINDS } from '../../lab/kubelet/manifests.ts';

// The lab has no definitions of the Prometheus Operator's and Argo's resources.
const CUSTOM_RESOURCE = /^apiVersion: (monitoring\.coreos\.com|argoproj\.io)\//m;

async function manifestsIn(folder: string) {
  const names = (await readdir(join(ROOT, folder))).filter((name) => /\.(yaml|json)$/.test(name));
  const files = await Promise.all(
    names.map(async (name) => ({ name, text: await readFile(join(ROOT, folder, name), 'utf8') })),
  );
  return files.filter(({ text }) => !CUSTOM_RESOURCE.test(text));
}

let restricted: Namespace;
let warnOnly: Namespace;

beforeAll(async () => {
  [restricted, warnOnly] = await Promise.all([Namespace.create(), Namespace.create('privileged')]);
});

/** What the API server warns of. It throws if the server refuses an object or a field. */
async function warningsFor(manifest: string, namespace: Namespace): Promise<string> {
  const args = ['create', '--dry-run=server', '--validate=strict', '--filename', '-'];
  return (await namespace.kubectl(args, manifest)).stderr;
}

const shipped = [...(await manifestsIn('k8s')), ...(await manifestsIn('k8s/examples'))];

test.for(shipped)('the restricted level admits $name as it is', async ({ text }) => {
  expect(await warningsFor(text, restricted)).toBe('');
});

test("the restricted level admits the Kustomize component's output", async () => {
  const folder = await mkdtemp(join(tmpdir(), 'kustomize-'));
  onTestFinished(() => rm(folder, { recursive: true }));
  await cp(join(ROOT, 'k8s/kustomize'), join(folder, 'component'), { recursive: true });
  const app = await readFile(join(ROOT, 'k8s/examples/app.yaml'), 'utf8');
  await writeFile(
    join(folder, 'app.yaml'),
    app.replace('metadata:', 'metadata:\n  labels: {nacos-prestop: enabled}'),
  );
  await writeFile(join(folder, 'kustomization.yaml'), 'resources: [app.yaml]\ncomponents: [component]\n');

  const { stdout } = await kubectl(['kustomize', folder]);

  expect(stdout).toContain('/prestop');
  expect(await warningsFor(stdout, restricted)).toBe('');
});

test.for(await manifestsIn('test/manifest/fixtures'))(
  "the API server accepts inject's output for $name, and the sidecar meets the restricted level",
  async ({ text }) => {
    const input = text.replace('{{IMAGE}}', 'app:1');
    for (const kind of SIDECAR_KINDS) {
      const output = await runInject(
        ['--replace-hook', '--spring', '--short-caches', ...kindFlags(kind), '-'],
        input,
      );
      expect(output).toContain('/prestop');
      const warnings = await warningsFor(output, warnOnly);
      // The fixtures' own containers fall short, and each warning lists all the containers that do.
      expect(warnings).toContain('would violate PodSecurity "restricted:latest"');
      expect(warnings).not.toContain(SIDECAR);
    }
  },
);
