import { labNodeIp } from '../containers/engines.ts';
import { buildFatJar } from '../java-build.ts';
import { LEAN_JVM } from '../java.ts';
import { homeOf, javaOf } from '../jdk.ts';
import { call as callAt } from '../rollout.ts';
import { eventually } from './namespace.ts';
import { deployment, injectAsInReadme, probe } from './manifests.ts';
import { APP_PORT, NACOS_PORT } from './ports.ts';

/** A JVM's exit code after SIGTERM. */
export const JAVA_EXIT = 143;

export interface JavaOptions {
  /** The Deployment's name, and the application's. */
  name: string;
  /** Given as arguments. */
  properties?: Record<string, string>;
  /** A jar with Nacos's address in it. The manifest then shows no sign of Nacos. */
  jar?: string;
  /** What the kubelet's three probes ask for. Without it there is one that only connects. */
  probePath?: string;
  replicas?: number;
  /** Leaves `inject` out. */
  isControl?: boolean;
}

/** lab/apps/APP as its own fat jar, after the README's `inject` line. The JDK is mounted, since no image has one. */
export async function javaApp(
  app: string,
  { name, properties, jar, probePath, replicas, isControl }: JavaOptions,
): Promise<string> {
  const java = await javaOf(app === 'ribbon' ? 8 : 17);
  const mounts = [
    [homeOf(java), '/jdk'],
    [jar ?? (await buildFatJar(app)), '/app.jar'],
  ];
  const nacos = `${labNodeIp()}:${NACOS_PORT}`;
  const given = {
    'spring.application.name': name,
    ...(!jar && { 'spring.cloud.nacos.server-addr': nacos, 'lab.nacos': nacos }),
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
    command: ['/jdk/bin/java', ...LEAN_JVM, '-Duser.home=/tmp', '-jar', '/app.jar'],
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

/** Makes the caller call the service once. Resolves with the address of the pod that answered. */
export function call(caller, service: string): Promise<string> {
  return callAt({ url: `http://${caller.status.podIP}:${APP_PORT}` }, service);
}

export async function reach(caller, service: string, provider): Promise<void> {
  const what = `${caller.metadata.name} to reach ${provider.metadata.name}`;
  await eventually(what, async () => (await call(caller, service)) === provider.status.podIP);
}
