import { existsSync } from 'node:fs';
import { copyFile, mkdir, mkdtemp, rename } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { APP_CACHE, buildApp, buildFatJar, buildNacosClient, digest } from './java-build.ts';
import { javaOf, type Jdk } from './jdk.ts';
import { createPod, type Pod } from './network.ts';
import { Child, run } from './process.ts';

export const APP_PORT = 8080;

const ON_JDK_8 = ['ribbon', 'dubbo-boot2'];

export const LEAN_JVM = [
  '-XX:TieredStopAtLevel=1',
  '-XX:+UseSerialGC',
  '-XX:-UsePerfData',
  '-XX:+UnlockDiagnosticVMOptions',
  '-XX:-BytecodeVerificationRemote',
  '-Xss512k',
  '-Xms96m',
  '-Xmx256m',
];

export interface AppOptions {
  /** HOST:PORT. */
  nacos: string;
  /** The application's name, under which a Spring provider registers. */
  name?: string;
  /** A new pod unless given. */
  pod?: Pod;
  /** For the Spring provider, more services to join. For Dubbo, the groups to export. */
  services?: string[];
  /** System properties. They outrank `env`. */
  properties?: Record<string, string | number | boolean>;
  env?: Record<string, string>;
  /** The app's command line. */
  args?: string[];
  /** Added to the classpath, such as the starter. */
  jars?: string[];
  /** A version of nacos-client to use in place of the app's own. */
  nacosClient?: string;
  /** Leaves out the libraries with this in their path. */
  without?: string;
  /** Runs Spring Boot's executable jar, with `jars` packed into it, in place of a class path. */
  isFatJar?: boolean;
  jdk?: Jdk;
  /** In place of the options that make a JVM start on little CPU. */
  jvmOptions?: string[];
  /** The line to wait for, if not the app's own "@ready". */
  startedAt?: string;
}

export type JavaApp = Awaited<ReturnType<typeof startApp>>;

/** Starts lab/apps/APP in a pod, building it first if need be, and waits until it is ready. */
export async function startApp(app: string, options: AppOptions) {
  const { pod = createPod(), jars = [], env, isFatJar, jvmOptions = LEAN_JVM } = options;
  const { jdk = ON_JDK_8.includes(app) ? 8 : 17, startedAt = '@ready ' } = options;
  const classpath = isFatJar ? [] : await classpathOf(app, options);
  const archive = join(APP_CACHE, `${app}-${digest(classpath.join())}.jsa`);
  const home = await mkdtemp(join(tmpdir(), `${app}-`));
  const [command, ...args] = [
    ...pod.enter,
    await javaOf(jdk),
    ...jvmOptions,
    ...(jdk === 17 && existsSync(archive) ? [`-XX:SharedArchiveFile=${archive}`] : []),
    ...Object.entries(propertiesOf(options, home)).map(([key, value]) => `-D${key}=${value}`),
    ...(isFatJar ? ['-jar', await fatJarOf(app, jars, home)] : ['lab.App']),
    ...(options.args ?? []),
  ];
  const child = new Child(command, args, {
    cwd: home,
    env: { CLASSPATH: [...classpath, ...jars].join(':'), ...env },
  });
  await child.waitForLine(startedAt, { timeoutMs: 300_000 }).catch((error) => {
    child.signal('SIGKILL');
    throw error;
  });

  return {
    pod,
    child,
    url: `http://${pod.ip}:${APP_PORT}`,
    /** When the app printed each `@EVENT`, in epoch milliseconds. */
    times: (event: string) =>
      child.lines.filter((line) => line.startsWith(`@${event} `)).map((line) => Number(line.split(' ')[1])),
    /** Saves the classes loaded so far, once, so that later JVMs of this app start on less CPU. JDK 17+. */
    async archiveClasses() {
      if (existsSync(archive)) return;
      const draft = `${archive}.${basename(home)}`;
      const { output } = await run('jcmd', [`${child.pid}`, 'VM.cds', 'static_dump', draft]);
      if (!existsSync(draft)) throw new Error(`Cannot archive the classes of ${app}:\n${output}`);
      await rename(draft, archive);
    },
  };
}

async function classpathOf(app: string, { nacosClient, without }: AppOptions): Promise<string[]> {
  const own = (await buildApp(app)).filter((jar) => !without || !jar.includes(without));
  if (!nacosClient) return own;
  const others = own.filter((jar) => !jar.includes('/com/alibaba/nacos/'));
  return [...new Set([...others, ...(await buildNacosClient(nacosClient))])];
}

async function fatJarOf(app: string, libraries: string[], home: string): Promise<string> {
  const built = await buildFatJar(app);
  if (libraries.length === 0) return built;
  await mkdir(join(home, 'BOOT-INF/lib'), { recursive: true });
  await copyFile(built, join(home, 'app.jar'));
  for (const [index, jar] of libraries.entries())
    await copyFile(jar, join(home, `BOOT-INF/lib/${index}.jar`));
  const { code, output } = await run('jar', ['-u0f', 'app.jar', 'BOOT-INF/lib'], { cwd: home });
  if (code !== 0) throw new Error(`Cannot add libraries to ${app}:\n${output}`);
  return 'app.jar';
}

function propertiesOf({ nacos, name = 'caller', services, properties }: AppOptions, home: string) {
  return {
    'user.home': home,
    'java.io.tmpdir': home,
    'lab.name': name,
    'lab.nacos': nacos,
    'lab.port': APP_PORT,
    ...(services && { 'lab.services': services.join() }),
    'server.port': APP_PORT,
    'spring.application.name': name,
    'spring.cloud.nacos.server-addr': nacos,
    'spring.main.banner-mode': 'off',
    ...properties,
  };
}
