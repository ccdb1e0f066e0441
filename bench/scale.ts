// Measures the sidecar against a large registry on a real Nacos 2.x: npm run bench:scale [-- registrations crowds idle]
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
import { ManyRegistrations, type Shape } from '../lab/scene/many-registrations.ts';
import type { Provider } from '../lab/scene/provider.ts';
import { Scene } from '../lab/scene/scene.ts';
import { unique } from '../lab/unique.ts';
import { until } from '../lab/wait.ts';
import { median } from './statistics.ts';

const RUNS = 3;
const IDLE_MINUTES = 3;
const COUNTS = [500, 1000, 2000];
/** A sidecar looks for late registrations for two minutes, and the last pause may end after them. */
const LATECOMERS_MS = 160_000;
/** Time for a sidecar to read what its app has registered. */
const SETTLE_MS = 4000;
const MINUTE_MS = 60_000;
const STYLE = { head: [], border: [], compact: true };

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

async function newScene(): Promise<Scene> {
  const scene = await Scene.on(nacos.access);
  // Tests lower their sidecars' priority, which would slow what is measured here.
  scene.niceness = 0;
  return scene;
}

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
  const scene = await newScene();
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
  style: STYLE,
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

/** Starts a pod, leaves it alone, and tells what it sends to Nacos. */
async function watchIdlePod(scene: Scene, registrations: number): Promise<string> {
  const proxy = await scene.proxy();
  const sentAt: number[] = [];
  // This fault lets every request through, and only notes when it came.
  proxy.fault = () => {
    sentAt.push(Date.now());
    return false;
  };
  await scene.sidecar(await registerMany(scene, registrations), { nacos: proxy.url });
  await sleep(LATECOMERS_MS);
  const atStart = sentAt.splice(0).length;
  await sleep(IDLE_MINUTES * MINUTE_MS);
  const inMinuteFrom = (start: number) => sentAt.filter((at) => at >= start && at < start + MINUTE_MS).length;
  const most = Math.max(0, ...sentAt.map(inMinuteFrom));
  return (
    `With ${registrations} registered: ${atStart} requests until idle, ` +
    `then ${sentAt.length} in ${IDLE_MINUTES} min, at most ${most} in any minute`
  );
}

/** Stops an app twice: for a restart at its address, and for good. */
async function liveAndStop(count: number, shape: Shape): Promise<(string | number)[]> {
  const scene = await newScene();
  try {
    const app = new ManyRegistrations(scene, loopbackAlias(), count, shape);
    await app.start();
    const sidecar = await scene.startSidecar(app);
    await sidecar.untilReady();
    await sleep(SETTLE_MS);
    const stop = async () => {
      const report = await scene.hook(sidecar);
      if (report.outcome !== 'clean' || report.registrationCount !== count)
        throw new Error(`The run does not count: ${JSON.stringify(report)}`);
      app.kill();
      return report;
    };

    const first = await stop();
    const restartedAt = performance.now();
    await app.start();
    await app.untilEnabled();
    const restoredMs = performance.now() - restartedAt;
    await sleep(SETTLE_MS);

    const second = await stop();
    const memoryMiB = await peakMemoryMiB(sidecar.child.pid);
    await sidecar.terminate();
    await app.untilGone();
    await app.start();
    return [
      `${first.phases.withdrawMs}, ${second.phases.withdrawMs}`,
      `${first.heldMs}, ${second.heldMs}`,
      Math.round(restoredMs),
      await app.countDisabled(),
      Math.round(memoryMiB),
      loadavg()[0].toFixed(1),
    ];
  } finally {
    await scene.close();
  }
}

const PARTS: Record<string, (background: Scene) => Promise<void>> = {
  async registrations() {
    const rows = new Table({
      head: [
        'Case',
        'Confirmed, ms',
        'Released, ms',
        'Restored, ms',
        'Left disabled',
        'Peak RSS, MiB',
        'Load',
      ],
      style: STYLE,
    });
    // The first writes to a new server are slow, which would flatter the growth.
    await liveAndStop(COUNTS[0], 'services');
    for (const shape of ['services', 'ports'] as const) {
      for (const count of COUNTS) {
        console.error(`Measuring: ${count} ${shape}`);
        rows.push([`${count} ${shape}`, ...(await liveAndStop(count, shape))]);
      }
    }
    console.log(`Two shutdowns each, with a restart of the app between them.\n${rows.toString()}`);
  },

  async crowds(background) {
    await measure('1 registration, 1 subscriber', {});
    await measure('200 registrations', { registrations: 200 });
    await measure('1,000 subscribers, 10,000 connections', { subscribers: 1000, connectionsEach: 10 });
    await registerOthers(background);
    await measure('5,000 other services, as admin', {});
    await measure('5,000 other services, namespace role', { asRole: true });
    await measure('5,000 other services, --service', { asRole: true, named: true });
    console.log(`Median of ${RUNS} runs, and their range.\n${table.toString()}`);
  },

  async idle(background) {
    const lines = await Promise.all([1, 200].map((count) => watchIdlePod(background, count)));
    console.log(lines.join('\n'));
  },
};

try {
  const chosen = process.argv.slice(2);
  for (const name of chosen.length > 0 ? chosen : Object.keys(PARTS)) {
    if (!Object.hasOwn(PARTS, name)) throw new Error(`Choose among ${Object.keys(PARTS).join(', ')}`);
    const background = await Scene.on(nacos.access);
    console.log(`Nacos ${background.operator.version}, --caller-cache 1s: ${name}`);
    await PARTS[name](background).finally(() => background.close());
  }
} finally {
  await nacos.stop();
}
