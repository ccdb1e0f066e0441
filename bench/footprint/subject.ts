import { GrpcClient } from '../../lab/clients/grpc.ts';
import { Operator } from '../../lab/clients/operator.ts';
import { docker, IMAGES, labNodeIp } from '../../lab/containers/engines.ts';
import { sendOk } from '../../lab/http.ts';
import { startLoad } from '../../lab/load.ts';
import { unique } from '../../lab/unique.ts';
import { until } from '../../lab/wait.ts';
import { Usage } from './usage.ts';

export const NACOS_PORT = 8748;
const APP_PORT = 8080;

export interface Setup {
  name: string;
  /** Whether the sidecar runs the app's readiness probe too. */
  probesApp?: true;
}

export const SETUPS: Setup[] = [
  { name: 'The image' },
  { name: 'The same, probing the app', probesApp: true },
];

export type Subject = Awaited<ReturnType<typeof startSubject>>;

async function inspect(id: string) {
  return JSON.parse((await docker(['inspect', id])).stdout)[0];
}

/** A pod made of Docker containers: the sidecar and the demo's provider, probed as a kubelet would. */
export async function startSubject(setup: Setup, callerCache: string) {
  const service = unique('footprint');
  const server = `${labNodeIp()}:${NACOS_PORT}`;
  const operator = await Operator.connect({ url: `http://${server}/nacos` });
  const containers: string[] = [];
  const start = async (...args: string[]) => {
    containers.push((await docker(['run', '--detach', ...args])).stdout.trim());
    return containers.at(-1)!;
  };
  const demo = [`--env=NACOS_SERVER_ADDR=${server}`, `--env=SERVICE=${service}`, IMAGES.DEMO_IMAGE, 'node'];

  const pause = await start(IMAGES.BUSYBOX_IMAGE);
  const { IPAddress: ip, Gateway: gateway } = (await inspect(pause)).NetworkSettings;
  const inPod = `--network=container:${pause}`;
  const instance = { service, ip, port: APP_PORT };
  const app = await start(inPod, ...demo, 'provider.js');
  // Without a sibling, each shutdown would wait for a replacement.
  await start(...demo, 'provider.js');
  await until('the app to register', () => operator.isVisible(instance));

  // The shell prints the time just before it becomes the sidecar, which leaves the engine's own start-up out.
  const flags = `--nacos ${server} --host-ip ${gateway} --grace-period 90s --caller-cache ${callerCache}`;
  const appUrl = `http://${ip}:${APP_PORT}/health`;
  const probe = setup.probesApp ? `--readiness-url ${appUrl}` : '';
  const script = `date +%s%3N; exec nacos-prestop serve ${flags} ${probe}`;
  const confined = [inPod, '--read-only', '--cap-drop=ALL'];
  const sidecar = await start(...confined, '--entrypoint=sh', IMAGES.SIDECAR_IMAGE, '-c', script);
  const logLines = async () => (await docker(['logs', sidecar])).stdout.split('\n');
  const lines = await until(
    'the sidecar to listen',
    async () => {
      const now = await logLines();
      return now.some((line) => line.includes('"msg":"listening"')) && now;
    },
    { intervalMs: 1000 },
  );
  const listening = JSON.parse(lines.find((line) => line.includes('"msg":"listening"'))!);

  const url = `http://${ip}:18848`;
  // As often as `inject` asks for, and as a Deployment's own probe does by default.
  const probes = [
    startLoad(1 / 2, () => sendOk(`${url}/ready`)),
    startLoad(1 / 10, () => sendOk(`${url}/healthz`)),
    startLoad(1 / 10, () => sendOk(appUrl)),
  ];

  let subscriber: GrpcClient | undefined;

  return {
    setup,
    instance,
    url,
    appUrl,
    startMs: new Date(listening.time).getTime() - Number(lines[0]),
    usage: new Usage((await inspect(sidecar)).State.Pid),
    startCaller: () => start(...demo, 'caller.js'),

    /** From the node, and for good: a subscriber that vanishes and still calls is waited for. */
    async subscribe() {
      subscriber ??= await GrpcClient.connect(operator.api.access, { localAddress: labNodeIp() });
      await subscriber.subscribe(instance, () => {});
    },

    async prestop() {
      const report = JSON.parse(await sendOk(`${url}/prestop`, { timeoutMs: 90_000 }));
      if (report.outcome !== 'clean') throw new Error(`Not a clean shutdown: ${JSON.stringify(report)}`);
    },

    /** What the kubelet does after a failed liveness probe. */
    async restartApp() {
      await docker(['restart', app]);
      await until(
        'the sidecar to restore the instance',
        async () => {
          const { state } = JSON.parse(await sendOk(`${url}/state`));
          return state === 'serving' && operator.isVisible(instance);
        },
        { intervalMs: 250, timeoutMs: 120_000 },
      );
    },

    async remove() {
      subscriber?.close();
      await Promise.all(probes.map((probe) => probe.stop()));
      await docker(['rm', '--force', ...containers]);
    },
  };
}

export async function withSubject<T>(
  setup: Setup,
  callerCache: string,
  work: (subject: Subject) => Promise<T>,
) {
  const subject = await startSubject(setup, callerCache);
  return work(subject).finally(() => subject.remove());
}
