import { existsSync } from 'node:fs';
import { copyFile, mkdir, mkdtemp, readdir, readFile, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { APP_CACHE, digest } from './java-build.ts';
import { run } from './process.ts';

const SPRING = fileURLToPath(new URL('../spring', import.meta.url));
const BUILD = `
  [ -f "$JAR" ] && exit
  rm -rf target && nice -n 15 mvn -B -q package && cp target/nacos-prestop.jar "$JAR.draft" && mv "$JAR.draft" "$JAR"`;

/** Builds spring/ unless its sources are unchanged, and returns the jar. The first build downloads. */
export async function buildStarter(): Promise<string> {
  const paths = await readdir(SPRING, { recursive: true });
  const sources = paths.filter((path) => /^(pom\.xml|src\/.*\.\w+)$/.test(path)).sort();
  const texts = await Promise.all(sources.map((path) => readFile(join(SPRING, path), 'utf8')));
  const jar = join(APP_CACHE, `starter-${digest(texts.join())}.jar`);
  if (existsSync(jar)) return jar;

  await mkdir(APP_CACHE, { recursive: true });
  const lock = join(APP_CACHE, 'starter.lock');
  const { code, output } = await run('flock', [lock, 'sh', '-c', BUILD], { cwd: SPRING, env: { JAR: jar } });
  if (code !== 0) throw new Error(`Cannot build the starter:\n${output}`);
  return jar;
}

export type Attachment = Awaited<ReturnType<typeof attachStarter>>;

/** A pod's shared folder with the starter in it, and the variable that attaches it to a JVM. */
export async function attachStarter(argument?: string) {
  const folder = await mkdtemp(join(tmpdir(), 'shared-'));
  const jar = join(folder, 'nacos-prestop.jar');
  await copyFile(await buildStarter(), jar);
  await writeFile(join(folder, 'sidecar.properties'), 'port=18848\n');
  return {
    folder,
    env: { _JAVA_OPTIONS: `-javaagent:${jar}${argument ? `=${argument}` : ''}` },
    /** What the app tells its sidecar. */
    told: async () => JSON.parse(await readFile(join(folder, 'app.json'), 'utf8')),
  };
}
