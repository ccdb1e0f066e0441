import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { LAB_DIR } from './lab-dir.ts';
import { run } from './process.ts';

const APPS = fileURLToPath(new URL('./apps', import.meta.url));
export const APP_CACHE = join(LAB_DIR, 'apps');

export const digest = (text: string) => createHash('sha256').update(text).digest('hex').slice(0, 12);

// The lock keeps concurrent suites out of each other's target folder.
const BUILD_ONCE = `
  [ -d "$OUT" ] && exit
  rm -rf target "$OUT.draft" && nice -n 15 mvn -B -q -Dmaven.test.skip "$@" package &&
  mkdir "$OUT.draft" && cp target/app.jar target/classpath.txt "$OUT.draft" && mv "$OUT.draft" "$OUT"`;

/** Builds lab/apps/NAME unless its sources are unchanged, and returns its classpath. */
export async function buildApp(name: string, mavenArgs: string[] = []): Promise<string[]> {
  const folder = join(APP_CACHE, `${name}-${digest((await readSources(name)) + mavenArgs.join())}`);
  if (!existsSync(folder)) {
    await mkdir(APP_CACHE, { recursive: true });
    const lock = join(APP_CACHE, `${name}.lock`);
    const { code, output } = await run('flock', [lock, 'sh', '-c', BUILD_ONCE, 'sh', ...mavenArgs], {
      cwd: join(APPS, name),
      env: { OUT: folder, MAVEN_OPTS: `${process.env.MAVEN_OPTS ?? ''} -XX:TieredStopAtLevel=1` },
    });
    if (code !== 0) throw buildError(`the ${name} app`, output);
  }
  const libraries = await readFile(join(folder, 'classpath.txt'), 'utf8');
  return [join(folder, 'app.jar'), ...libraries.trim().split(':')];
}

export async function buildNacosClient(version: string): Promise<string[]> {
  return (await buildApp('nacos-client', [`-Dclient.version=${version}`])).slice(1);
}

/** Builds lab/apps/NAME as Spring Boot's executable jar. */
export async function buildFatJar(name: string): Promise<string> {
  return (await buildApp(name, ['-Pfat']))[0];
}

async function readSources(name: string): Promise<string> {
  // The Ribbon app compiles the caller's sources.
  const folders = [name, ...(name === 'ribbon' ? ['caller'] : [])].map((each) => join(APPS, each));
  const files = [join(APPS, 'pom.xml')];
  for (const folder of folders) {
    const paths = await readdir(folder, { recursive: true });
    const sources = paths.filter((path) => /^(pom\.xml|src\/.*\.\w+)$/.test(path));
    files.push(...sources.sort().map((path) => join(folder, path)));
  }
  return (await Promise.all(files.map((file) => readFile(file, 'utf8')))).join();
}

function buildError(what: string, output: string): Error {
  const hint = process.env.LAB_NODE_IP
    ? ' Nothing downloads under isolate.sh: run lab/prepare.ts first.'
    : '';
  return new Error(`Cannot get ${what}.${hint}\n${output}`);
}
