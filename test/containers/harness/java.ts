import { chmod, copyFile, mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { Agent } from 'node:http';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';
import { command } from '../../../lab/containers/command.ts';
import { labNodeIp } from '../../../lab/containers/engines.ts';
import { sendOk } from '../../../lab/http.ts';
import { buildFatJar, java8 } from '../../../lab/java-build.ts';
import { LEAN_JVM } from '../../../lab/java.ts';
import { eventually } from './cluster.ts';
import { deployment, injectAsInReadme, probe } from './manifests.ts';
import { jdkFoldersOf, machinesJava } from './nacos-service.ts';
import { APP_PORT, NACOS_PORT } from './ports.ts';

/** A JVM's exit code after SIGTERM. */
export const JAVA_EXIT = 143;

type Properties = Record<string, string>;

export interface JavaOptions {
  /** The Deployment's name, and the application's. */
  name: string;
  /** Given as arguments. */
  properties?: Properties;
  /** Packed into the jar. The manifest then shows no sign of Nacos. */
  inJar?: Properties;
  /** What the kubelet's three probes ask for. Without it there is one that only connects. */
  probePath?: string;
  replicas?: number;
  /** Leaves `inject` out. */
  isControl?: boolean;
}

/** lab/apps/APP as its own fat jar, after the README's `inject` line. The JDK is mounted, since no image has one. */
export async function javaApp(
  app: string,
  { name, properties, inJar, probePath, replicas, isControl }: JavaOptions,
): Promise<string> {
  const java = app === 'ribbon' ? await java8() : await machinesJava();
  const jar = await buildFatJar(app);
  const mounts = [
    ...jdkFoldersOf(java).map((folder) => [folder, folder.startsWith('/etc/') ? folder : '/jdk']),
    [inJar ? await withProperties(jar, inJar) : jar, '/app.jar'],
  ];
  const nacos = `${labNodeIp()}:${NACOS_PORT}`;
  const given = {
    'spring.application.name': name,
    ...(!inJar && { 'spring.cloud.nacos.server-addr': nacos, 'lab.nacos': nacos }),
    ...properties,
  };
  const probes = probePath
    ? {
        readinessProbe: probe(probePath, APP_PORT, 3, 2),
        // A health check that a test makes fail must not get the app restarted.
        ...(probePath !== '/health' && {
          startupProbe: probe(probePath, APP_PORT, 600),
          livenessProbe: probe(probePath, APP_PORT, 3, 5),
        }),
      }
    : { readinessProbe: { tcpSocket: { port: APP_PORT }, periodSeconds: 1, timeoutSeconds: 30 } };
  const container = {
    command: [
      `/jdk${java.slice(jdkFoldersOf(java)[0].length)}`,
      ...LEAN_JVM,
      '-Duser.home=/tmp',
      '-jar',
      '/app.jar',
    ],
    args: Object.entries(given).map(([key, value]) => `--${key}=${value}`),
    env: [],
    resources: { requests: { cpu: '60m' } },
    volumeMounts: mounts.map(([, mountPath], index) => ({
      name: `host-${index}`,
      mountPath,
      readOnly: true,
    })),
    ...probes,
  };
  const volumes = mounts.map(([path], index) => ({ name: `host-${index}`, hostPath: { path } }));
  const manifest = deployment(name, '', { replicas, pod: { volumes } }, container);
  return isControl ? manifest : injectAsInReadme(manifest);
}

/** The jar as its makers would have built it with these settings. */
async function withProperties(jar: string, properties: Properties): Promise<string> {
  const cwd = await mkdtemp(join(tmpdir(), 'jar-'));
  onTestFinished(() => rm(cwd, { recursive: true }));
  const file = 'BOOT-INF/classes/config/application.properties';
  await mkdir(dirname(join(cwd, file)), { recursive: true });
  await writeFile(
    join(cwd, file),
    Object.entries(properties)
      .map(([key, value]) => `${key}=${value}\n`)
      .join(''),
  );
  await copyFile(jar, join(cwd, 'app.jar'));
  await command('jar', ['-u0f', 'app.jar', dirname(file)], { cwd });
  await chmod(join(cwd, 'app.jar'), 0o644);
  return join(cwd, 'app.jar');
}

// Idle connections are dropped before the caller would drop them, so no request is lost on this hop.
const agent = new Agent({ keepAlive: true, timeout: 5000 });

/** Makes the caller call the service once. Resolves with the address of the pod that answered. */
export function call(caller, service: string): Promise<string> {
  return sendOk(`http://${caller.status.podIP}:${APP_PORT}/call/${service}/hello`, {
    agent,
    timeoutMs: 90_000,
  });
}

export async function reach(caller, service: string, provider): Promise<void> {
  const what = `${caller.metadata.name} to reach ${provider.metadata.name}`;
  await eventually(what, async () => (await call(caller, service)) === provider.status.podIP);
}
