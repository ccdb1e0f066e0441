import { execFileSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import type { TestContext } from 'vitest';
import { GrpcClient } from '../../lab/clients/grpc.ts';
import type { Instance } from '../../lab/clients/naming.ts';
import { sendOk } from '../../lab/http.ts';
import { attachStarter, type Attachment } from '../../lab/java-starter.ts';
import { APP_PORT, LEAN_JVM, type AppOptions } from '../../lab/java.ts';
import { createPod, nodeIp, type Pod } from '../../lab/network.ts';
import { Child } from '../../lab/process.ts';
import { until } from '../../lab/wait.ts';
import { access, nacos, operator, scene as springScene } from '../spring/scene.ts';

export { access, nacos, operator, RUNS } from '../spring/scene.ts';

/** Settings under which a caller keeps its list for an hour, unless something outranks them. */
export const SLOW_RIBBON = 'ribbon.ServerListRefreshInterval=3600000';
export const CACHE_ON = 'spring.cloud.loadbalancer.cache.enabled=true';
export const LONG_TTL = 'spring.cloud.loadbalancer.cache.ttl=1h';

/** What a sidecar says on GET /state. */
export const SERVING = { state: 'serving', admitted: true };
export const STOPPING = { state: 'holding', admitted: false, reason: 'stopping' };
export const outFor = (reason: string) => ({ state: 'serving', admitted: false, reason });

/** The starter's warnings and failures in an app's log. */
export const complaintsOf = ({ child }: { child: Child }) =>
  child.lines.filter((line) => /(WARN|ERROR).*nacosprestop|\bat nacosprestop\./.test(line));

export const CONFIG_MARK = 'from-nacos-config';

/** How an app loads NAME.properties from Nacos Config. */
export const loadConfig = {
  bootstrap: () => ({ 'spring.cloud.nacos.config.enabled': true }),
  import: (name: string) => ({ 'spring.config.import': `nacos:${name}.properties` }),
};

/** Publishes NAME.properties, with a log pattern that shows whether an app has loaded it. */
export async function publishConfig(name: string, lines: string[]) {
  const content = [...lines, `logging.pattern.console=${CONFIG_MARK} %m%n`].join('\n');
  const config = { dataId: `${name}.properties`, group: 'DEFAULT_GROUP' };
  // The embedded database refuses writes that overlap, and readers see a write a little later.
  await until(`${name} to be stored`, () =>
    operator.api.text('POST', '/v1/cs/configs', { ...config, content }),
  );
  await until(`${name} to be served`, () => operator.api.text('GET', '/v1/cs/configs', config));
}

// The verifier loads classes that the code names, so without it a missing library could go unnoticed.
const VERIFYING_JVM = LEAN_JVM.filter((option) => !option.includes('BytecodeVerification'));

export type Scene = ReturnType<typeof scene>;

/** The Spring suite's scene, plus Node providers and callers. */
export function scene(context: TestContext) {
  const startScript = async (pod: Pod, script: string, args: string[]) => {
    const [command, ...rest] = [
      ...pod.enter,
      process.execPath,
      fileURLToPath(new URL(script, import.meta.url)),
    ];
    const child = new Child(command, [...rest, ...args]);
    context.onTestFinished(() => child.signal('SIGKILL'));
    await child.waitForLine('@ready');
    return { pod, child, url: `http://${pod.ip}:${APP_PORT}` };
  };
  const connect = async (options = {}) => {
    const client = await GrpcClient.connect(access, options);
    context.onTestFinished(() => client.close());
    return client;
  };

  const spring = springScene(context);

  return {
    ...spring,
    connect,

    /** Registered over gRPC for as long as its process lives. */
    async provider(services: string[], pod = createPod(), fields: Partial<Instance> = {}) {
      const app = await startScript(pod, 'provider.mjs', [pod.ip, `${APP_PORT}`]);
      const client = await connect({ clientIp: pod.ip });
      const instances = services.map((service) => ({ service, ip: pod.ip, port: APP_PORT, ...fields }));
      for (const instance of instances) await client.register(instance);
      void app.child.exited.then(() => client.close());
      return { ...app, instances };
    },

    /** An app with the starter attached, as `inject` does it. */
    async attached(app: string, options: Omit<AppOptions, 'nacos'> & { starter?: Attachment } = {}) {
      const { starter = await attachStarter(), env, ...rest } = options;
      const started = await spring.app(app, {
        jvmOptions: VERIFYING_JVM,
        ...rest,
        env: { ...starter.env, ...env },
      });
      return { ...started, ...starter };
    },

    /** Answers GET /state in a pod with whatever the test last said. */
    async scriptedSidecar(pod: Pod, first: object) {
      const { child } = await startScript(pod, 'scripted-sidecar.mjs', [JSON.stringify(first)]);
      const say = (state: object) =>
        sendOk(`http://${pod.ip}:18848/state`, { method: 'PUT', body: JSON.stringify(state) });
      return { child, say };
    },

    nodeCaller: (options = {}) =>
      startScript(createPod(), 'node-caller.mjs', [JSON.stringify({ nacos, ...options })]),
  };
}

let addresses = 0;

/** One more address on the node's bridge, for a peer that is neither a pod nor the kubelet. */
export function extraAddress(): string {
  const ip = nodeIp().replace(/\d+\.\d+$/, `${200 + Number(process.env.VITEST_WORKER_ID)}.${++addresses}`);
  execFileSync('ip', ['address', 'add', `${ip}/16`, 'dev', 'node']);
  return ip;
}
