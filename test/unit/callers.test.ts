import { describe, expect, test } from 'vitest';
import { toSubscriber } from '../../src/nacos/api.ts';
import { isDubboOnly, portsInMetadata } from '../../src/sidecar/metadata.ts';
import { CALLER, Scene } from './scene.ts';

const HOUR_MS = 3_600_000;
const ORDERS = { namespace: 'public', group: 'DEFAULT_GROUP', service: 'orders' };

async function withKnownSubscriber() {
  const scene = new Scene();
  scene.subscribe(CALLER);
  scene.declared.set(CALLER, 500);
  await scene.started();
  scene.subscribers = [];
  return scene;
}

describe('a subscriber that Nacos no longer lists', () => {
  test('gets the full hold, whatever it declares', async () => {
    const scene = await withKnownSubscriber();
    expect((await scene.hook()).callers).toMatchObject([{ source: 'cut-off', holdMs: 36_000 }]);
  });

  test('is waited for while it is connected, and held from its return', async () => {
    const scene = await withKnownSubscriber();
    scene.send(CALLER);
    scene.connected.add(CALLER);
    scene.after(45_000, () => scene.subscribe(CALLER));
    const report = await scene.hook();
    expect(report).toMatchObject({ outcome: 'clean', callers: [{ source: 'declared' }] });
    expect(report.heldMs).toBeGreaterThan(46_500);
  });

  test('is not reported as having let go if it never returns', async () => {
    const scene = await withKnownSubscriber();
    scene.send(CALLER);
    scene.connected.add(CALLER);
    expect(await scene.hook()).toMatchObject({ outcome: 'deadline', callers: [{ source: 'cut-off' }] });
  });

  test('is no caller once its sidecar has gone too', async () => {
    const scene = new Scene();
    scene.subscribe(CALLER);
    scene.declared.set(CALLER, {});
    scene.send(CALLER);
    await scene.started();
    scene.subscribers = [];
    scene.declared.clear();
    expect((await scene.hook()).callers).toEqual([]);
  });

  test('does not turn into a poller', async () => {
    const scene = await new Scene().started();
    scene.subscribe(CALLER);
    scene.send(CALLER);
    await scene.pass(10_000);
    scene.subscribers = [];
    await scene.pass(HOUR_MS / 2);
    expect((await scene.hook()).callers).toEqual([]);
  });
});

test.each([
  ['the app has lost its connection', (scene) => (scene.linkLostAt = scene.clock.now())],
  ['the registration has vanished', (scene) => scene.standings.set('orders', 'absent')],
  [
    'the sidecar has found it down',
    (scene) => {
      scene.isNacosDown = true;
      scene.after(3_000, () => (scene.isNacosDown = false));
    },
  ],
])('Nacos may have lost its subscribers when %s', async (_name, happen) => {
  const scene = await new Scene().started();
  happen(scene);
  await scene.pass(5_000);
  expect((await scene.hook()).callers).toMatchObject([{ source: 'assumed', holdMs: 36_000 }]);
});

describe('a poller', () => {
  test.each([
    [11 * 60_000, 1],
    [23 * HOUR_MS, 1],
    [25 * HOUR_MS, 0],
  ])('that a sibling last heard %i ms ago counts %i time(s)', async (agoMs, callerCount) => {
    const scene = new Scene();
    scene.siblings.set('10.0.0.6', () => ({ ...ORDERS, pollers: [{ address: CALLER, agoMs }] }));
    expect(await (await scene.started()).hook()).toMatchObject({ callerCount });
  });

  test.each([
    ['never answers', Infinity, [], 36_000, 37_000],
    ['names it late', 5_000, [{ address: CALLER, agoMs: HOUR_MS }], 36_000, 37_000],
    ['says late that there is none', 5_000, [], 4_000, 6_000],
  ])('is allowed for when a sibling %s', async (_name, stallMs, pollers, leastMs, mostMs) => {
    const scene = new Scene();
    scene.siblings.set('10.0.0.6', () => ({ ...ORDERS, pollers: [] }));
    await scene.started();
    const answersAt = scene.clock.now() + stallMs;
    scene.siblings.set('10.0.0.6', () =>
      scene.clock.now() < answersAt ? 'stalled' : { ...ORDERS, pollers },
    );

    const { holdMs } = (await scene.hook()).phases;

    expect(holdMs).toBeGreaterThanOrEqual(leastMs);
    expect(holdMs).toBeLessThan(mostMs);
  });

  test('is remembered after its traffic is forgotten, and through a restart', async () => {
    const scene = await new Scene().started();
    scene.send(CALLER);
    await scene.pass(660_000);
    scene.restartSidecar();
    await scene.pass(660_000);
    expect((await scene.hook()).callers).toMatchObject([{ address: CALLER, holdMs: 36_000 }]);
  });

  test('is passed on from an old pod that has gone, and grows no younger', async () => {
    const scene = new Scene();
    scene.siblings.set('10.0.0.6', () => ({ ...ORDERS, pollers: [{ address: CALLER, agoMs: HOUR_MS }] }));
    await scene.started();
    scene.siblings.clear();

    const { value } = await scene.until(
      scene.sidecar.known.callers.answerSibling({ ...ORDERS, pollers: [] }),
    );

    expect(value.pollers).toMatchObject([{ address: CALLER }]);
    expect(value.pollers[0].agoMs).toBeGreaterThan(HOUR_MS + 4_000);
  });
});

describe('a caller that sends now and then', () => {
  async function lastSendAndRelease(gapMs, cacheMs, offsetMs) {
    const scene = await new Scene({ gracePeriodMs: 120_000 }).started();
    scene.subscribe(CALLER);
    for (let at = offsetMs; at < cacheMs; at += gapMs) scene.after(at, () => scene.send(CALLER));
    return scene.hook();
  }
  const cases = [1_000, 1_500, 2_500, 4_000].flatMap((gapMs) =>
    [0, 300, 900].map((offsetMs) => [gapMs, offsetMs]),
  );

  test.each(cases)('every %i ms from %i is waited for through a 60 s cache', async (gapMs, offsetMs) => {
    expect((await lastSendAndRelease(gapMs, 60_000, offsetMs)).heldMs).toBeGreaterThan(60_000);
  });

  test.each(cases)(
    'every %i ms from %i costs at most 5 s more with the stock cache',
    async (gapMs, offsetMs) => {
      expect((await lastSendAndRelease(gapMs, 35_600, offsetMs)).phases.holdMs).toBeLessThan(41_000);
    },
  );
});

test.each([
  ['two clients behind one row', ['a', 'b'], 500, 'default'],
  ['a host whose clients Nacos does not show', undefined, { cacheMs: 500, isShared: true }, 'default'],
  ['a host with one client', ['a'], { cacheMs: 500, isShared: true }, 'ack'],
  ["the pod's own proxy", undefined, 'itself', 'default'],
])('an acknowledgement from %s', async (_name, clients, declared, source) => {
  const scene = await new Scene().started();
  scene.subscribe(CALLER, { clients });
  scene.declared.set(CALLER, declared);
  scene.after(700, () => scene.acknowledge(CALLER));
  expect((await scene.hook()).callers).toMatchObject([{ source }]);
});

test.each([
  [[9001], 'ack'],
  [[9001, 9002], 'default'],
])('an acknowledgement from an address with 1.x clients on the ports %j', async (ports, source) => {
  const scene = await new Scene().started();
  scene.subscribers = ports.map((port) => toSubscriber(CALLER, 'Nacos-Java-Client:v1.4.6', port));
  scene.after(700, () => scene.acknowledge(CALLER));
  expect((await scene.hook()).callers).toMatchObject([{ source }]);
});

test.each([
  [{ gRPC_port: '9090' }, [9090]],
  [{ 'gRPC.port': '9090', 'thrift-ports': '7001,7002' }, [9090, 7001, 7002]],
  [{ endpoint: 'grpc://10.0.0.5:9090/', rpc: '10.0.0.5:9091' }, [9090, 9091]],
  [{ 'dubbo.endpoints': '[{"port":8080,"protocol":"dubbo"},{"port":50051,"protocol":"tri"}]' }, [50_051]],
  [{ 'management.port': '8081', 'prometheus.io/port': '9464', started: '12:30', support: '24' }, []],
])('the ports in %j', (metadata, ports) => {
  expect(portsInMetadata({ port: 8080, metadata })).toEqual(ports);
});

test.each([
  ['dubbo', true],
  ['tri', false],
  ['rest', false],
])('whether only Dubbo can call the protocol %s', (protocol, expected) => {
  expect(isDubboOnly({ metadata: { 'dubbo.endpoints': JSON.stringify([{ port: 1, protocol }]) } })).toBe(
    expected,
  );
});
