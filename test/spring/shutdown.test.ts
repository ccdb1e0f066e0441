import { Agent } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { beforeAll, type TestContext } from 'vitest';
import { sendOk } from '../../lab/http.ts';
import { APP_PORT, type AppOptions, type JavaApp, startApp } from '../../lab/java.ts';
import { createPod, nodeIp } from '../../lab/network.ts';
import { call, reach, terminate } from '../../lab/rollout.ts';
import { until } from '../../lab/wait.ts';
import { GRACE_MS, nacos, operator, scenario, scene, serviceNames, timings } from './scene.ts';

/** Delivery and LoadBalancer's cache. */
const STOCK_HOLD_MS = 36_000;
const LONG_WORK_MS = 46_000;

const names = {
  busy: serviceNames('busy'),
  control: serviceNames('control'),
  idle: serviceNames('idle'),
  late: serviceNames('late'),
  rare: ['rare-a', 'rare-b', 'rare-c'].flatMap(serviceNames),
};

let caller: JavaApp;
let callerOnNode: JavaApp;
let survivor: JavaApp;

beforeAll(async () => {
  const apps = await Promise.all([
    startApp('caller', { nacos }),
    startApp('caller', { nacos, pod: { ip: nodeIp(), enter: [] } }),
    startApp('provider', { nacos, name: 'survivor', services: Object.values(names).flat() }),
  ]);
  [caller, callerOnNode, survivor] = apps;
  return () => apps.forEach((app) => app.child.signal('SIGKILL'));
});

/** Adds a second instance to the next of these services, and waits until subscribers would get both. */
async function addProvider(context: TestContext, services: string[], options: Partial<AppOptions> = {}) {
  const service = services.shift()!;
  const provider = await scene(context).app('provider', { name: service, ...options });
  await until('both instances', async () => (await operator.view({ service })).length === 2);
  return { service, provider };
}

async function addGuardedProvider(context: TestContext, services: string[], ...flags: string[]) {
  const pod = createPod();
  const sidecar = await scene(context).sidecar(pod, ...flags);
  return { sidecar, ...(await addProvider(context, services, { pod })) };
}

/** Sends slow requests until the balancer picks this provider. That one's answer is still to come. */
async function startSlowRequest(service: string, provider: JavaApp) {
  const started = (app: JavaApp) => app.times('slow-started').length;
  for (;;) {
    const onSurvivor = started(survivor);
    const answer = call(caller, service, `slow?ms=${LONG_WORK_MS}`).catch(String);
    await until('a slow request to arrive', () => started(provider) > 0 || started(survivor) > onSurvivor);
    if (started(provider) > 0) return { answer };
  }
}

scenario('a stock caller loses nothing, and work under way at release finishes', async (context) => {
  const { expect } = context;
  const { service, provider, sidecar } = await addGuardedProvider(context, names.busy);
  await reach(caller, service, provider);
  const slow = await startSlowRequest(service, provider);
  await reach(caller, service, provider, `async?ms=${LONG_WORK_MS}`);
  const load = scene(context).load(caller, service);

  const { answer: report, sigtermAt, killed } = await terminate(provider, GRACE_MS, sidecar.prestop);
  const { sent, lost, failures } = await load.stop();

  scene(context).print({ ...timings(report), sent, lost });
  expect(failures.slice(0, 3)).toEqual([]);
  expect(provider.times('request').length).toBeGreaterThan(100);
  expect(report).toMatchObject({
    outcome: 'clean',
    callers: [{ address: caller.pod.ip, source: 'default' }],
  });
  expect(report.heldMs).toBeGreaterThanOrEqual(STOCK_HOLD_MS);
  expect(killed).toBe(false);
  expect(await slow.answer).toBe(provider.pod.ip);
  for (const work of ['slow', 'async']) {
    expect(provider.times(`${work}-finished`)[0]).toBeGreaterThan(sigtermAt);
  }
});

scenario('control: DELETE, sleep 5, SIGTERM loses requests', async (context) => {
  const { service, provider } = await addProvider(context, names.control);
  await reach(caller, service, provider);
  const load = scene(context).load(caller, service);

  const { sigtermAt } = await terminate(provider, GRACE_MS, async () => {
    await operator.delete({ service, ip: provider.pod.ip, port: APP_PORT });
    await sleep(5000);
  });
  await until('the losses to end', () => load.lost > 0 && Date.now() - load.failures.at(-1)!.at > 1000, {
    timeoutMs: 60_000,
  });
  const { sent, lost, failures } = await load.stop();

  scene(context).print({ sent, lost });
  context.expect(failures.at(-1)!.reason).toContain('Connection refused');
  context.expect(failures.at(-1)!.at).toBeGreaterThan(sigtermAt);
});

scenario('with no caller, only the shortest hold applies', async (context) => {
  const { provider, sidecar } = await addGuardedProvider(context, names.idle);

  const { answer: report } = await terminate(provider, GRACE_MS, sidecar.prestop);

  scene(context).print(timings(report));
  context.expect(report).toMatchObject({ outcome: 'clean', registrationCount: 1, callers: [] });
  context.expect(report.heldMs).toBeGreaterThanOrEqual(2000);
});

scenario('a caller that keeps sending past its hold lengthens it', async (context) => {
  const { expect } = context;
  // The caller's JVM can pause for a second while the other tests start theirs.
  const flags = ['--caller-cache', '2s', '--quiet', '3s'];
  const { service, provider, sidecar } = await addGuardedProvider(context, names.late, ...flags);
  await reach(caller, service, provider);
  const load = scene(context).load(caller, service);

  const { answer: report, hookAt, sigtermAt } = await terminate(provider, GRACE_MS, sidecar.prestop);
  const { sent, lost, failures } = await load.stop();

  const arrivals = provider.times('request').filter((at) => at > hookAt);
  const lastRequestAt = arrivals.at(-1)!;
  const longestPauseMs = Math.max(...arrivals.slice(1).map((at, index) => at - arrivals[index]));
  scene(context).print({
    ...timings(report),
    lastRequestMs: lastRequestAt - hookAt,
    longestPauseMs,
    sent,
    lost,
  });
  expect(failures.slice(0, 3)).toEqual([]);
  expect(lastRequestAt - hookAt).toBeGreaterThan(10_000);
  expect(sigtermAt).toBeGreaterThan(lastRequestAt);
  expect(report).toMatchObject({ outcome: 'clean', callers: [{ address: caller.pod.ip, outlasted: true }] });
});

/** Each makes its only calls before the hook, and returns its address. */
const RARE_CALLERS = {
  'in a pod': async (service: string, provider: JavaApp) => {
    await reach(caller, service, provider);
    return caller.pod.ip;
  },
  "at the node's address": async (service: string, provider: JavaApp) => {
    await reach(callerOnNode, service, provider);
    return nodeIp();
  },
  "at the node's address that never subscribes": async (_service: string, provider: JavaApp) => {
    const agent = new Agent({ keepAlive: true });
    await sendOk(`${provider.url}/hello`, { agent });
    // A probe would have closed its connection by the end of this one.
    await sendOk(`${provider.url}/slow?ms=3000`, { agent });
    return nodeIp();
  },
};

for (const [where, callOnce] of Object.entries(RARE_CALLERS)) {
  scenario(`a silent caller ${where} is waited for`, async (context) => {
    const { service, provider, sidecar } = await addGuardedProvider(context, names.rare);
    const address = await callOnce(service, provider);

    const { answer: report } = await terminate(provider, GRACE_MS, sidecar.prestop);

    scene(context).print(timings(report));
    context.expect(report).toMatchObject({ outcome: 'clean', callers: [{ address }] });
    context.expect(report.heldMs).toBeGreaterThanOrEqual(STOCK_HOLD_MS);
  });
}
