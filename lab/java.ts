import { existsSync } from 'node:fs';
import { mkdtemp, rename } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { APP_CACHE, buildApp, buildNacosClient, digest, java8 } from './java-build.ts';
import { createPod, type Pod } from './network.ts';
import { Child, run } from './process.ts';

export const APP_PORT = 8080;

const LEAN_JVM = [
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
}

export type JavaApp = Awaited<ReturnType<typeof startApp>>;

/** Starts lab/apps/APP in a pod, building it first if need be, and waits until it is ready. */
export async function startApp(app: string, options: AppOptions) {
  const { pod = createPod(), jars = [], env } = options;
  const classpath = await classpathOf(app, options.nacosClient);
  const archive = join(APP_CACHE, `${app}-${digest(classpath.join())}.jsa`);
  const home = await mkdtemp(join(tmpdir(), `${app}-`));
  const [command, ...args] = [
    ...pod.enter,
    app === 'ribbon' ? await java8() : 'java',
    ...LEAN_JVM,
    ...(existsSync(archive) ? [`-XX:SharedArchiveFile=${archive}`] : []),
    ...Object.entries(propertiesOf(options, home)).map(([key, value]) => `-D${key}=${value}`),
    'lab.App',
    ...(options.args ?? []),
  ];
  const child = new Child(command, args, {
    cwd: home,
    env: { CLASSPATH: [...classpath, ...jars].join(':'), ...env },
  });
  await child.waitForLine('@ready ', { timeoutMs: 300_000 }).catch((error) => {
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

async function classpathOf(app: string, nacosClient?: string): Promise<string[]> {
  const own = await buildApp(app);
  if (!nacosClient) return own;
  const others = own.filter((jar) => !jar.includes('/com/alibaba/nacos/'));
  return [...new Set([...others, ...(await buildNacosClient(nacosClient))])];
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
