import { describe, expect, test } from 'vitest';
import { holdOf } from '../../src/sidecar/callers/holds.ts';
import { MAX_REPORT_BYTES, shorten, toReport } from '../../src/sidecar/report.ts';
import { CALLER, POD, Scene } from './scene.ts';

const java = { agent: 'Nacos-Java-Client:v2.4.3', isUdp: false, isDubbo: false };
const go = { ...java, agent: 'Nacos-Go-Client:v2.3.5' };
const dubbo = { ...java, isDubbo: true };

test.each([
  ['a Java subscriber', { subscriptions: [java] }, undefined, 36_000, 'default'],
  [
    'a subscriber on the 1.x protocol',
    { subscriptions: [{ ...java, isUdp: true }] },
    undefined,
    46_000,
    'default',
  ],
  ['an unknown agent', { subscriptions: [{ ...java, agent: 'curl' }] }, undefined, 36_000, 'default'],
  ['a poller', { subscriptions: [] }, undefined, 36_000, 'default'],
  ['a Go subscriber', { subscriptions: [go] }, undefined, 11_000, 'sdk'],
  ['a Dubbo consumer', { subscriptions: [dubbo] }, undefined, 6_000, 'dubbo'],
  ['a Dubbo consumer that also uses Feign', { subscriptions: [dubbo, java] }, undefined, 36_000, 'default'],
  [
    'a Dubbo consumer with short caches',
    { subscriptions: [dubbo, java], declaredMs: 1_000 },
    undefined,
    6_000,
    'dubbo',
  ],
  [
    'a Dubbo consumer that declares more',
    { subscriptions: [dubbo], declaredMs: 9_000 },
    undefined,
    10_000,
    'declared',
  ],
  ['--caller-cache over a known SDK', { subscriptions: [go] }, 3_000, 4_000, 'setting'],
  [
    'a declaration over --caller-cache',
    { subscriptions: [java], declaredMs: 60_000 },
    3_000,
    61_000,
    'declared',
  ],
  ['an acknowledgement', { subscriptions: [java], hasAcknowledged: true }, undefined, 0, 'ack'],
])('the hold of %s', (_name, caller, callerCacheMs, holdMs, source) => {
  expect(holdOf({ address: '10.0.1.1', ...caller }, callerCacheMs)).toMatchObject({ holdMs, source });
});

describe('a hold', () => {
  async function afterCallerWasReplaced() {
    const scene = await new Scene().started();
    scene.declared.set(CALLER, 500);
    scene.send(CALLER);
    await scene.pass(2_000);
    scene.declared.clear();
    return scene;
  }

  test('ends at the minimum with no caller but the pod itself', async () => {
    const scene = await new Scene().started();
    scene.subscribe(POD);
    expect(await scene.hook()).toMatchObject({ outcome: 'clean', heldMs: 2_005, callerCount: 0 });
  });

  test("counts a subscriber at the pod's address when other apps share it", async () => {
    const scene = await new Scene({ isShared: true }).started();
    scene.subscribe(POD);
    expect((await scene.hook()).callers).toMatchObject([{ address: POD, holdMs: 36_000 }]);
  });

  test('keeps what a replaced pod declared while it was calling', async () => {
    const scene = await afterCallerWasReplaced();
    expect((await scene.hook()).callers).toMatchObject([{ source: 'declared', holdMs: 1_500 }]);
  });

  test('keeps it also when the first question went unanswered', async () => {
    const scene = await new Scene().started();
    for (let at = 0; at < 6_000; at += 500) scene.after(at, () => scene.send(CALLER));
    scene.after(1_500, () => scene.declared.set(CALLER, 500));
    await scene.pass(6_000);
    scene.declared.clear();
    expect((await scene.hook()).callers).toMatchObject([{ source: 'declared' }]);
  });

  test('drops that declaration when a pod with no sidecar subscribes at the same address', async () => {
    const scene = await afterCallerWasReplaced();
    scene.subscribe(CALLER);
    expect((await scene.hook()).callers).toMatchObject([{ source: 'default', holdMs: 36_000 }]);
  });

  test('is the full one for a caller that sends long after its declaration ran out', async () => {
    const scene = await new Scene().started();
    scene.subscribe(CALLER);
    scene.declared.set(CALLER, 500);
    for (let at = 0; at < 4_000; at += 500) scene.after(at, () => scene.send(CALLER));
    expect((await scene.hook()).callers).toMatchObject([{ outlasted: true, holdMs: 36_000 }]);
  });

  test('outlives a pause of a caller with a 60 s cache', async () => {
    const scene = await new Scene({ gracePeriodMs: 100_000 }).started();
    scene.subscribe(CALLER);
    for (let at = 0; at <= 60_000; at += 200) {
      if (at < 45_000 || at > 48_000) scene.after(at, () => scene.send(CALLER));
    }
    expect(await scene.hook()).toMatchObject({ outcome: 'clean', heldMs: 66_780 });
  });

  test('is not ended by one of two apps behind an address', async () => {
    const scene = await new Scene().started();
    scene.subscribe(CALLER);
    scene.subscribe(CALLER, { agent: 'Nacos-Java-Client:v2.2.0' });
    scene.after(700, () => scene.acknowledge(CALLER));
    expect((await scene.hook()).callers).toMatchObject([{ source: 'default' }]);
  });

  test('starts anew, with acknowledgements void, when the instance reappears', async () => {
    const scene = await new Scene().started();
    scene.subscribe(CALLER);
    scene.after(700, () => scene.acknowledge(CALLER));
    scene.after(1_000, () => scene.standings.set('orders', 'enabled'));
    const report = await scene.hook();
    expect(report.phases.withdrawMs).toBeGreaterThan(1_550);
    expect(report.callers).toMatchObject([{ source: 'default', holdMs: 36_000 }]);
  });

  test('assumes a caller when the app listens but nothing is found in Nacos', async () => {
    const scene = new Scene();
    scene.standings.clear();
    await scene.started();
    expect((await scene.hook()).callers).toMatchObject([{ address: 'unknown', holdMs: 36_000 }]);
  });

  test('lasts the whole budget after a bug', async () => {
    const scene = await new Scene().started();
    scene.after(500, () => (scene.hasBug = true));
    expect(await scene.hook()).toMatchObject({ outcome: 'deadline', heldMs: 59_700, warnings: ['a bug'] });
  });

  test('is answered by the deadline when the drain call hangs', async () => {
    const scene = await new Scene({}, { drain: () => new Promise(() => {}) }).started();
    scene.isNacosDown = true;
    expect(await scene.hook()).toMatchObject({ outcome: 'unconfirmed', heldMs: 59_900 });
  });
});

test('a report on many callers with long names fits the hook, and still names one that outlasted', () => {
  const long = '服务'.repeat(500);
  const holds = Array.from({ length: 1_000 }, (_, index) => ({
    address: `10.0.${index}.1`,
    agent: long,
    reason: long,
    holdMs: 1_000 - index,
    source: 'default',
    endsAt: 0,
    outlasted: index === 900 || undefined,
  }));
  const phases = { withdrawMs: 1, holdMs: 1, signalMs: 1 };
  const report = shorten(toReport({ outcome: 'clean', phases, holds, lastInstances: [], warnings: [long] }));
  expect(Buffer.byteLength(JSON.stringify(report))).toBeLessThanOrEqual(MAX_REPORT_BYTES);
  expect(report.callerCount).toBe(1_000);
  expect(report.callers.map(({ address }) => address)).toEqual(['10.0.0.1', '10.0.900.1']);
});
