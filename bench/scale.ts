// Measures the sidecar against a large registry on a real Nacos 2.x: npm run bench:scale
import { readFile } from 'node:fs/promises';
import { loadavg } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import Table from 'cli-table3';
import { GrpcClient } from '../lab/clients/grpc.ts';
import { HttpApi } from '../lab/clients/http-api.ts';
import { loopbackAlias } from '../lab/loopback.ts';
import { addUser } from '../lab/nacos/accounts.ts';
import { startNacos } from '../lab/nacos/server.ts';
import { connectMany, crowdAddress, subscribeMany, times } from '../lab/scene/crowd.ts';
import type { Provider } from '../lab/scene/provider.ts';
import { Scene } from '../lab/scene/scene.ts';
import { unique } from '../lab/unique.ts';
import { until } from '../lab/wait.ts';
import { median } from './statistics.ts';

const RUNS = 3;
const IDLE_MINUTES = 3;
/** A sidecar counts as idle a few seconds after its app has registered. */
const SETTLE_MS = 4000;
const MINUTE_MS = 60_000;

interface Case {
  registrations?: number;
  subscribers?: number;
  connectionsEach?: number;
  /** As the admin, the sidecar may ask Nacos what one client registered. A namespace role may not. */
  asRole?: boolean;
  named?: boolean;
}

const nacos = await startNacos({
  line: '2',
  host: loopbackAlias(),
  port: 8848,
  auth: true,
  jar: process.env.NACOS_JAR,
  properties: { 'nacos.core.auth.caching.enabled': 'true' },
});
const role = await addUser(nacos.access, 'sidecar', { ':*:naming/*': 'rw' });
await until('the role to count', () =>
  new HttpApi(role).text('GET', '/v1/ns/instance/list', { serviceName: 'any' }),
);

async function registerMany(scene: Scene, registrations: number): Promise<Provider> {
  const app = await scene.provider();
  const more = await times(registrations - 1, async () => {
    const instance = { ...app.instance, service: unique('providers:shop.Api') };
    await app.client.register(instance);
    return instance;
  });
  for (const instance of more) await until('Nacos to list it', () => scene.operator.find(instance));
  return app;
}

/** 250 apps of 20 services each, with as much metadata as Dubbo registers. */
async function registerOthers(scene: Scene) {
  const metadata = Object.fromEntries(Array.from({ length: 20 }, (_, key) => [`key-${key}`, 'x'.repeat(20)]));
  await times(250, async (index) => {
    const ip = crowdAddress(index);
    const client = await GrpcClient.connect(scene.nacos, { localAddress: ip });
    scene.defer(() => client.close());
    for (let each = 0; each < 20; each++)
      await client.register({ service: unique('other'), ip, port: 80, metadata });
  });
}

async function peakMemoryMiB(pid: number | undefined): Promise<number> {
  const status = await readFile(`/proc/${pid}/status`, 'utf8');
  return Number(/VmHWM:\s*(\d+)/.exec(status)![1]) / 1024;
}

async function stopOnce({ registrations = 1, subscribers = 1, connectionsEach = 1, asRole, named }: Case) {
  const scene = await Scene.on(nacos.access);
  try {
    const app = await registerMany(scene, registrations);
    const { username, password } = asRole ? role : nacos.access;
    const flags = { username, ...(named && scene.service) };
    const sidecar = await scene.sidecar(app, flags, { env: { PRESTOP_PASSWORD: password } });
    await subscribeMany(scene, subscribers);
    await connectMany(scene, app.url, subscribers, connectionsEach);
    await sleep(SETTLE_MS);

    const hookAt = performance.now();
    const report = await scene.hook(sidecar);
    const releaseMs = performance.now() - hookAt;

    if (
      report.outcome !== 'clean' ||
      report.registrationCount !== registrations ||
      report.callerCount < subscribers
    ) {
      throw new Error(`The run does not count: ${JSON.stringify(report)}`);
    }
    return {
      confirmedMs: report.phases.withdrawMs,
      releaseMs,
      memoryMiB: await peakMemoryMiB(sidecar.child.pid),
    };
  } finally {
    await scene.close();
  }
}

function spread(values: number[]): string {
  const [middle, least, most] = [median(values), Math.min(...values), Math.max(...values)].map(Math.round);
  return `${middle} (${least} to ${most})`;
}

const table = new Table({
  head: ['Case', 'Confirmed, ms', 'Released, ms', 'Peak RSS, MiB', 'Load'],
  style: { head: [], border: [], compact: true },
});

async function measure(name: string, given: Case) {
  console.error(`Measuring: ${name}`);
  const runs: Awaited<ReturnType<typeof stopOnce>>[] = [];
  for (let run = 0; run < RUNS; run++) runs.push(await stopOnce(given));
  const columns = ['confirmedMs', 'releaseMs', 'memoryMiB'] as const;
  table.push([
    name,
    ...columns.map((column) => spread(runs.map((run) => run[column]))),
    loadavg()[0].toFixed(1),
  ]);
}

/** Starts a pod and leaves it alone. Returns a function that tells what it has sent to Nacos since. */
async function startIdlePod(scene: Scene, registrations: number) {
  const proxy = await scene.proxy();
  let sentAt: number[] = [];
  // This fault lets every request through, and only notes when it came.
  proxy.fault = () => {
    sentAt.push(Date.now());
    return false;
  };
  await scene.sidecar(await registerMany(scene, registrations), { nacos: proxy.url });
  await until('start-up to end', () => Date.now() - sentAt.at(-1)! > SETTLE_MS, { timeoutMs: MINUTE_MS });
  const since = Date.now();
  sentAt = [];
  return async () => {
    await sleep(Math.max(0, since + IDLE_MINUTES * MINUTE_MS - Date.now()));
    const minutes = ((Date.now() - since) / MINUTE_MS).toFixed(1);
    const inMinuteFrom = (start: number) =>
      sentAt.filter((at) => at >= start && at < start + MINUTE_MS).length;
    const most = Math.max(0, ...sentAt.map(inMinuteFrom));
    return `Idle with ${registrations} registered: ${sentAt.length} requests in ${minutes} min, at most ${most} in any minute`;
  };
}

const background = await Scene.on(nacos.access);
try {
  const idlePods = [await startIdlePod(background, 1), await startIdlePod(background, 200)];
  await measure('1 registration, 1 subscriber', {});
  await measure('200 registrations', { registrations: 200 });
  await measure('1,000 subscribers, 10,000 connections', { subscribers: 1000, connectionsEach: 10 });
  await registerOthers(background);
  await measure('5,000 other services, as admin', {});
  await measure('5,000 other services, namespace role', { asRole: true });
  await measure('5,000 other services, --service', { asRole: true, named: true });
  console.log(
    `Nacos ${background.operator.version}, --caller-cache 1s. Median of ${RUNS} runs, and their range.`,
  );
  console.log(table.toString());
  for (const tell of idlePods) console.log(await tell());
} finally {
  await background.close();
  await nacos.stop();
}
