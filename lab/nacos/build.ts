import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { cp, mkdir, mkdtemp, readdir, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { javaOf } from '../jdk.ts';
import { LAB_DIR } from '../lab-dir.ts';

const run = promisify(execFile);
const SOURCES = fileURLToPath(new URL('java', import.meta.url));
const LAUNCHER = join(SOURCES, 'Confined.java');
const CACHE = join(LAB_DIR, 'nacos');
const PLUGIN = 'org.apache.maven.plugins:maven-dependency-plugin:3.11.0';
/** These releases are older than JDK 25, and Confined.java reaches into this JDK's private fields. */
const JDK = 17;

/** The upstream release that each line's pinned rebuild (java/LINE/pom.xml) is named after. */
export const VERSIONS = { '1.4': '1.4.1', '2': '2.3.2', '3': '3.1.0', '3.2': '3.2.4' };
export type Line = keyof typeof VERSIONS;
export const LINES = Object.keys(VERSIONS).sort() as Line[];

export interface Program {
  java: string;
  classpath: string;
  mainClass: string;
  /** Its config service cannot start. */
  isNamingOnly?: boolean;
}

/** Fills a cache folder named after its sources, once. Concurrent builders do not see each other's halves. */
async function cached(name: string, sources: string[], fill: (folder: string) => Promise<unknown>) {
  const hash = createHash('sha256');
  for (const source of sources) hash.update(await readFile(source));
  const folder = join(CACHE, `${name}-${hash.digest('hex').slice(0, 12)}`);
  if (existsSync(folder)) return folder;
  await mkdir(CACHE, { recursive: true });
  const draft = await mkdtemp(`${folder}.draft-`);
  try {
    await fill(draft);
    await rename(draft, folder);
  } catch (error) {
    await rm(draft, { recursive: true, force: true });
    if (!existsSync(folder)) throw error;
  }
  return folder;
}

function compile(sources: string[], folder: string, classpath = folder) {
  const lean = ['-J-XX:TieredStopAtLevel=1', '-proc:none'];
  return run('javac', [
    ...lean,
    `--release=${JDK}`,
    '-parameters',
    '-cp',
    classpath,
    '-d',
    folder,
    ...sources,
  ]);
}

function buildLauncher() {
  return cached('launcher', [LAUNCHER], (folder) => compile([LAUNCHER], folder));
}

/** Returns a classpath in Maven's order, which matters: two of the jars hold the same classes. */
async function fetchJars(line: Line) {
  const pom = join(SOURCES, line, 'pom.xml');
  const jars = await cached(`${line}-jars`, [pom], async (folder) => {
    const goals = [`${PLUGIN}:copy-dependencies`, `${PLUGIN}:build-classpath`];
    const output = [
      `-DoutputDirectory=${folder}`,
      `-Dmdep.outputFile=${folder}/classpath`,
      '-Dmdep.prefix=@',
    ];
    await run('mvn', ['-B', '-q', '-f', pom, ...goals, '-DincludeScope=runtime', ...output]);
  });
  return (await readFile(join(jars, 'classpath'), 'utf8')).replaceAll('@', jars);
}

/** In 3.2 the database's schema moved to the Derby plugin, which is left out. */
async function borrowSchema(folder: string) {
  const jar = (await fetchJars('3')).split(':').find((path) => /\/nacos-config-\d/.test(path))!;
  await run('unzip', ['-q', jar, 'META-INF/derby-schema.sql', '-d', folder]);
}

export async function buildLine(line: Line): Promise<Program> {
  const jars = await fetchJars(line);
  const entries = await readdir(join(SOURCES, line), { recursive: true, withFileTypes: true });
  const files = entries
    .filter((entry) => !entry.isDirectory())
    .map((entry) => join(entry.parentPath, entry.name))
    .sort();
  const sources = files.filter((file) => file.endsWith('.java'));
  const resources = join(SOURCES, line, 'META-INF');
  const lacksDerbyPlugin = line === '3.2';
  const classes = await cached(`${line}-classes`, files, async (folder) => {
    if (sources.length > 0) await compile(sources, folder, jars);
    if (existsSync(resources)) await cp(resources, join(folder, 'META-INF'), { recursive: true });
    if (lacksDerbyPlugin) await borrowSchema(folder);
    // A rebuild reports its own suffix, which the official distribution never has.
    await writeFile(join(folder, 'nacos-version.txt'), `version=${VERSIONS[line]}\n`);
  });
  return {
    java: await javaOf(JDK),
    classpath: [await buildLauncher(), classes, jars].join(':'),
    mainClass: sources.length > 0 ? 'com.alibaba.nacos.lab.Server' : 'com.alibaba.nacos.Nacos',
    isNamingOnly: lacksDerbyPlugin,
  };
}

/** Any other release, from the `nacos-server.jar` of its distribution. */
export async function buildFromJar(jar: string): Promise<Program> {
  const { stdout } = await run('unzip', ['-p', jar, 'META-INF/MANIFEST.MF']);
  const mainClass = /^Main-Class: (\S+)/m.exec(stdout.replaceAll(/\r?\n /g, ''))?.[1];
  if (!mainClass)
    throw new Error(`${jar} names no Main-Class: pass target/nacos-server.jar of a distribution`);
  return { java: await javaOf(JDK), classpath: `${await buildLauncher()}:${jar}`, mainClass };
}
