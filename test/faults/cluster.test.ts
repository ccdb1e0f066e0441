import { afterAll, afterEach, beforeEach, describe, type ExpectStatic } from 'vitest';
import type { Instance } from '../../lab/clients/naming.ts';
import { Operator } from '../../lab/clients/operator.ts';
import type { NacosNode } from '../../lab/nacos/node.ts';
import { callerAt, expectHeld, expectInService } from '../../lab/scene/checks.ts';
import { subscribeMany } from '../../lab/scene/crowd.ts';
import { withBudget } from '../../lab/scene/scene.ts';
import { until } from '../../lab/wait.ts';
import { apiFor } from '../../src/nacos/detect.ts';
import { Connection } from '../../src/nacos/transport.ts';
import { type BusyPod, type BusyPodOptions, startBusyPod } from './busy-pod.ts';
import {
  type Addressing,
  ADDRESSINGS,
  addressOf,
  addressOwnedBy,
  leaderFirst,
  startCluster,
} from './cluster.ts';
import { type SceneOn, test } from './fixtures.ts';

const cluster = await startCluster();
afterAll(() => cluster.stop());
const operator = await Operator.connect(cluster.access);
const hasRaft = operator.since('2');
/** Nacos 3.0 and 3.1 take an update on any node. */
const forwardsWrites = operator.line === '2' || operator.since('3.2');

let leader: NacosNode, second: NacosNode, third: NacosNode;
beforeEach(async () => {
  await Promise.all(cluster.nodes.filter((node) => !node.running).map((node) => node.start()));
  [leader, second, third] = await leaderFirst(cluster);
});
afterEach(() => cluster.nodes.forEach((node) => node.resume()));

async function podOn(
  sceneOn: SceneOn,
  node: NacosNode,
  addressing: Addressing,
  options: BusyPodOptions = {},
) {
  const scene = await sceneOn({ url: node.url });
  const { nacos, prefix } = await addressOf(scene, cluster.nodes, addressing);
  return startBusyPod(scene, { ...options, prefix, flags: { nacos, ...options.flags } });
}

function mapValues<T, U>(record: Record<string, T>, change: (value: T) => U): Record<string, U> {
  return Object.fromEntries(Object.entries(record).map(([name, value]) => [name, change(value)]));
}

async function allValues<T>(record: Record<string, Promise<T>>): Promise<Record<string, T>> {
  return Object.fromEntries(
    await Promise.all(Object.entries(record).map(async ([name, value]) => [name, await value])),
  );
}

function byAddressing(when: string, start: (addressing: Addressing) => Promise<BusyPod>) {
  return Object.fromEntries(
    ADDRESSINGS.map((addressing) => [`${when}, with ${addressing}`, start(addressing)]),
  );
}

function expectCleanStops(
  expect: ExpectStatic,
  results: Record<string, Awaited<ReturnType<BusyPod['stop']>>>,
) {
  const seen = mapValues(results, ({ report, losses }) => ({ outcome: report.outcome, losses }));
  expect.soft(seen).toEqual(mapValues(results, () => ({ outcome: 'clean', losses: [] })));
}

describe.concurrent('three healthy nodes', () => {
  test('show a subscriber of any node, and no caller is assumed', async ({ sceneOn, expect }) => {
    const stopped = ADDRESSINGS.map(async (addressing) => {
      const pod = await podOn(sceneOn, second, addressing, { caller: { at: third } });
      const silent = await pod.scene.caller({ at: leader });

      const { report, losses } = await pod.stop();

      expect(losses).toEqual([]);
      expect(report.outcome).toBe('clean');
      expect(report.callers.map(({ address }) => address).sort()).toEqual([pod.caller.ip, silent.ip].sort());
    });
    await Promise.all(stopped);
  });

  test.runIf(hasRaft)(
    'cut off a long subscriber list, so a caller is assumed',
    async ({ sceneOn, expect }) => {
      const scene = await sceneOn({ url: second.url });
      const { sidecar } = await scene.pod();
      // One row more than a node takes from a peer.
      const count = scene.operator.line === '3' ? 101 : 1001;
      await subscribeMany(scene, count, third);
      const listed = await scene.operator.subscribers(scene.service);

      const plan = await sidecar.plan();

      expect(listed).toHaveLength(count - 1);
      expect(callerAt(plan, 'unknown')).toMatchObject({ source: 'assumed' });
    },
  );
});

describe.runIf(hasRaft)('with no Raft quorum', () => {
  const BUDGET_MS = 12_000;

  test('the hook is held to the deadline and says so, and nothing stays disabled', async ({
    sceneOn,
    expect,
  }) => {
    const flags = withBudget(BUDGET_MS);
    const pods = await Promise.all(
      ADDRESSINGS.map((addressing) => podOn(sceneOn, leader, addressing, { flags })),
    );
    const [restarted, replaced, survivor] = pods;

    // The leader still logs the first writes, and they may land when the others wake.
    [second, third].forEach((node) => node.pause());
    const hookAt = Date.now();
    const results = await Promise.all(pods.map((pod) => pod.stop()));

    for (const { report, losses } of results) {
      expect(report).toMatchObject({
        outcome: 'unconfirmed',
        warnings: expect.arrayContaining([expect.any(String)]),
      });
      expectHeld(expect, report, BUDGET_MS - 500);
      // Callers were never told, so they lose what they send to the stopped app, and only that.
      expect(losses.filter(({ at }) => at < hookAt + BUDGET_MS - 1000)).toEqual([]);
    }

    await restarted.app.start({ metadata: { release: 'next' } });
    await replaced.sidecar.kill();
    [second, third].forEach((node) => node.resume());
    await leaderFirst(cluster);
    await replaced.scene.startSidecar(replaced.app);

    await Promise.all([
      expectInService(expect, restarted.app),
      replaced.expectComeback(expect),
      survivor.expectComeback(expect),
    ]);
  });
});

// Before 2.2 there is no way round the owner.
describe.runIf(operator.since('2.2'))('when the node that owns an address hangs', () => {
  test("a plain update fails, the sidecar's lands, and no request is lost", async ({ sceneOn, expect }) => {
    const ownedBy = (node: NacosNode) => addressOwnedBy(node, cluster.nodes);
    const pods = await allValues(
      byAddressing('owned', (addressing) => podOn(sceneOn, second, addressing, { app: ownedBy(third) })),
    );
    const scene = await sceneOn({ url: second.url });
    const [ofHealthy, ofHung, toDisable] = await Promise.all(
      [leader, third, third].map(async (node) => (await scene.provider(ownedBy(node))).instance),
    );
    const atLeader = await Operator.connect(leader);
    await until(
      'the leader to list all three',
      async () => (await atLeader.view(scene.service)).length === 3,
    );
    const update = async (instance: Instance) => (await scene.operator.patch(instance, {})).status;
    // The adapter alone gets one try. A sidecar would also pass by waiting until the node counts as down.
    const api = apiFor(operator.version!, new Connection(new URL(second.url), second.host, undefined).send);
    const rows = await api.details([
      { namespace: 'public', group: 'DEFAULT_GROUP', cluster: 'DEFAULT', ...toDisable },
    ]);
    const row = rows.find(({ ip }) => ip === toDisable.ip);

    third.pause();
    const [statuses, results] = await Promise.all([
      allValues({ ofHealthy: update(ofHealthy), ofHung: update(ofHung) }),
      allValues(mapValues(pods, (pod) => pod.stop())),
      api.patch({ ...row!, enabled: false }),
    ]);

    console.table(mapValues(results, ({ report }) => report.phases));
    expect(statuses).toEqual({ ofHealthy: 200, ofHung: forwardsWrites ? 500 : 200 });
    await expect.poll(() => scene.operator.find(toDisable)).toMatchObject({ enabled: false });
    expectCleanStops(expect, results);
    const apps = await allValues(mapValues(pods, (pod) => pod.expectComeback(expect)));
    // A node that wakes still works off the writes that were passed on to it.
    third.resume();
    await leaderFirst(cluster);
    await allValues(mapValues(apps, (app) => expectInService(expect, app)));
  });
});

// The kill comes last, so that no test has to wait for the node to start again.
describe.each([
  { fault: 'hangs', inflict: async (node: NacosNode) => node.pause() },
  { fault: 'is killed', inflict: (node: NacosNode) => node.kill() },
])('when the Raft leader $fault', ({ inflict }) => {
  // One outage serves all cases, since the cluster takes long to recover.
  test('before or during the hook, no request is lost and the app can come back', async ({
    sceneOn,
    expect,
  }) => {
    const caller = { at: third };
    // Slow enough that the caller still routes to the app when the fault comes in mid-hold.
    const slow = { flags: { 'caller-cache': '6s' }, caller: { ...caller, cacheMs: 5000 } };
    const [during, before] = await Promise.all([
      allValues(byAddressing('during', (addressing) => podOn(sceneOn, second, addressing, slow))),
      allValues({
        ...byAddressing('before', (addressing) => podOn(sceneOn, second, addressing, { caller })),
        'before, by heartbeat': podOn(sceneOn, second, 'a list', { caller, app: { protocol: 'heartbeat' } }),
        'before, registered at that node': podOn(sceneOn, second, 'a list', { caller, app: { at: leader } }),
      }),
    ]);
    const pods = { ...during, ...before };

    const stopping = mapValues(during, (pod) => pod.stop());
    await allValues(mapValues(during, (pod) => pod.sidecar.untilState('holding')));
    await inflict(leader);
    const results = await allValues({ ...stopping, ...mapValues(before, (pod) => pod.stop()) });

    console.table(mapValues(results, ({ report }) => report.phases));
    expectCleanStops(expect, results);
    for (const name of Object.keys(before)) {
      expect
        .soft(callerAt(results[name].report, 'unknown'), `${name}: that node's subscribers`)
        .toBeDefined();
    }

    const apps = await allValues(mapValues(pods, (pod) => pod.expectComeback(expect)));
    if (!leader.running) return;
    // A node that wakes still works off the requests that it was sent.
    leader.resume();
    await leaderFirst(cluster);
    await allValues(mapValues(apps, (app) => expectInService(expect, app)));
  });
});
