import { describe, expect, test, vi } from 'vitest';
import { CALLER, Scene } from './scene.ts';

const SIBLING = '10.0.0.9';
const READY = { isAdmitted: true, isReady: true };
const FAILING = { isAdmitted: true, isReady: false };

const reasonOf = (scene) => scene.sidecar.publicState.reason;

async function serving(options?) {
  const scene = await new Scene().withProbe(options).started();
  scene.others.set(SIBLING, READY);
  return scene;
}

describe('a starting app', () => {
  test('is taken out on first sight, and let in when its probe passes', async () => {
    const scene = new Scene().withProbe();
    scene.passesProbe = false;
    await scene.started();
    expect([reasonOf(scene), scene.standings.get('orders')]).toEqual(['starting', 'withdrawn']);
    expect(scene.sidecar.whyUnready).toMatch(/not ready/);

    scene.passesProbe = true;
    await scene.pass(1_500);

    expect(scene.standings.get('orders')).toBe('enabled');
    await scene.pass(1_000);
    expect(scene.sidecar.whyUnready).toBeUndefined();
  });

  test.each([5_000, 5_150, 5_300, 5_450, 5_600])(
    'that becomes ready as it registers, after %i ms, is never disabled',
    async (startMs) => {
      const scene = new Scene().withProbe();
      scene.passesProbe = false;
      scene.standings.set('orders', 'absent');
      await scene.started();
      await scene.pass(startMs);

      scene.passesProbe = true;
      scene.standings.set('orders', 'enabled');
      await scene.pass(3_000);

      expect(scene.writeKinds).toEqual([]);
      expect(scene.sidecar.whyUnready).toBeUndefined();
    },
  );

  test('whose probe hangs is taken out before Nacos would tell of it', async () => {
    const scene = new Scene().withProbe({ run: () => new Promise(() => {}) });
    scene.standings.set('orders', 'absent');
    await scene.started();

    scene.standings.set('orders', 'enabled');
    await scene.pass(500);

    expect(scene.writeKinds).toEqual(['disable']);
  });

  test('is ready soon when Nacos first shows it in the list that subscribers get', async () => {
    const scene = new Scene();
    scene.standings.set('orders', 'absent');
    await scene.started();
    // Nacos knows the client's registration before its catalog shows the instance.
    vi.spyOn(scene.sidecar.known.world.registry, 'inspect').mockResolvedValueOnce([{ kind: 'absent' }]);
    scene.standings.set('orders', 'enabled');
    await scene.pass(5_000);

    expect(scene.sidecar.whyUnready).toBeUndefined();
  });

  test('is admitted only when Spring and the probe both agree, with no write', async () => {
    const scene = new Scene().withProbe().withStarter({ isReady: false });
    await scene.started();
    expect(reasonOf(scene)).toBe('starting');
    scene.passesProbe = false;
    scene.report.isReady = true;
    await scene.pass(300_000);
    expect(scene.standings.get('orders')).toBe('absent');

    scene.passesProbe = true;
    await scene.pass(1_500);

    expect([scene.standings.get('orders'), ...scene.writeKinds]).toEqual(['enabled']);
  });

  test('that never becomes ready is let in after a minute if the service has no other instance', async () => {
    const scene = new Scene().withProbe().withStarter();
    scene.passesProbe = false;
    scene.others.clear();
    await scene.started();
    expect(reasonOf(scene)).toBe('starting');
    await scene.pass(60_000);
    expect(scene.standings.get('orders')).toBe('enabled');
  });

  test('that was never let in is stopped without a hold, also while Nacos is down', async () => {
    const scene = new Scene().withStarter({ isReady: false });
    scene.isNacosDown = true;
    await scene.started();
    expect(await scene.hook()).toMatchObject({ outcome: 'clean', heldMs: 2_005 });
  });

  test.each([
    ['on the port of the QoS', { port: 22_222 }, 'orders'],
    ['in the words of the QoS', { failure: 'dubbo-unregistered' }, 'providers:shop.Orders::'],
  ])('does not wait for a probe that waits for its registration: %s', async (_name, probe, service) => {
    const scene = new Scene().withProbe(probe).withStarter({ services: [{ service }] });
    scene.passesProbe = false;
    await scene.started();
    expect(scene.sidecar.publicState.admitted).toBe(true);
  });

  test('stays unready while Nacos is down, and stays ready once it has been', async () => {
    const scene = new Scene();
    scene.isNacosDown = true;
    await scene.started();
    await scene.pass(900_000);
    expect(scene.sidecar.whyUnready).toMatch(/Nacos cannot be reached/);
    scene.isNacosDown = false;
    await scene.pass(20_000);
    expect(scene.sidecar.whyUnready).toBeUndefined();

    scene.isNacosDown = true;
    scene.restartSidecar();
    await scene.pass(5_000);
    expect(scene.sidecar.whyUnready).toBeUndefined();
  });

  test('that registers nothing is ready after a bounded wait, or at once on its own word', async () => {
    const [silent, frank] = [new Scene(), new Scene().withStarter({ registers: false, services: [] })];
    for (const scene of [silent, frank]) scene.standings.clear();
    await Promise.all([silent.started(), frank.started()]);
    expect([silent.sidecar.whyUnready, frank.sidecar.whyUnready]).toEqual([
      expect.stringMatching(/not registered/),
      undefined,
    ]);
    await silent.pass(30_000);
    expect(silent.sidecar.whyUnready).toBeUndefined();
    expect(await frank.hook()).toMatchObject({ outcome: 'clean', heldMs: 2_005 });
  });
});

describe('a serving app that fails its probe', () => {
  test.each([
    [10_000, 3],
    [2_000, 3],
    [10_000, 1],
    [5_000, 2],
  ])(
    'every %i ms, %i times, is out within 2 s of the earliest verdict of the kubelet',
    async (periodMs, failures) => {
      for (const offsetMs of [0, 900, 4_400, 9_900]) {
        const scene = await serving({ periodMs, failures });
        await scene.pass(offsetMs);
        scene.passesProbe = false;
        await scene.pass((failures - 1) * periodMs + 2_000);
        expect([reasonOf(scene), scene.standings.get('orders')]).toEqual(['unready', 'withdrawn']);
        scene.passesProbe = true;
        await scene.pass(2_000);
        expect(scene.standings.get('orders')).toBe('enabled');
      }
    },
  );

  test('for a moment stays in', async () => {
    const scene = await serving();
    scene.passesProbe = false;
    scene.after(9_000, () => (scene.passesProbe = true));
    await scene.pass(60_000);
    expect(scene.writeKinds).toEqual([]);
  });

  test.each([
    ['fails too', FAILING],
    ['is stopping', { ...READY, stop: 'waiting' }],
    ['does not answer', 'silent'],
  ])('stays in if its sibling %s', async (_name, sibling) => {
    const scene = await serving();
    scene.others.set(SIBLING, sibling);
    scene.passesProbe = false;
    await scene.pass(120_000);
    expect(scene.writeKinds).toEqual([]);
  });

  test('comes back, unready, when the sibling that covered for it fails too', async () => {
    const scene = await serving();
    scene.passesProbe = false;
    await scene.pass(30_000);
    scene.others.set(SIBLING, FAILING);
    await scene.pass(4_000);
    expect([...scene.writeKinds, scene.standings.get('orders')]).toEqual(['disable', 'enable', 'enabled']);
  });

  test("does not undo an operator's disable", async () => {
    const scene = await serving();
    scene.standings.set('orders', 'disabled');
    scene.passesProbe = false;
    scene.after(40_000, () => (scene.passesProbe = true));
    await scene.pass(120_000);
    expect(scene.writeKinds).toEqual([]);
  });

  test('has had its hold by the time of a later hook', async () => {
    const scene = await serving();
    scene.subscribe(CALLER);
    scene.passesProbe = false;
    await scene.pass(90_000);
    expect(await scene.hook()).toMatchObject({ outcome: 'clean', heldMs: 2_005 });
  });
});

test('offline returns after the hold, lasts through a restart and a recovery, and online ends it', async () => {
  const scene = await serving();
  scene.subscribe(CALLER);
  const { value: report } = await scene.until(scene.sidecar.goOffline());
  expect(report).toMatchObject({ outcome: 'clean', callers: [{ holdMs: 36_000 }] });
  scene.restartSidecar();
  await scene.pass(600_000);
  expect([reasonOf(scene), scene.standings.get('orders')]).toEqual(['offline', 'withdrawn']);

  scene.sidecar.goOnline();
  await scene.pass(2_000);

  expect([reasonOf(scene), scene.standings.get('orders')]).toEqual([undefined, 'enabled']);
});

describe('the last instance', () => {
  async function alone(policy?) {
    const scene = new Scene(policy);
    scene.others.clear();
    scene.subscribe(CALLER);
    return scene.started();
  }

  test('stays listed until another is', async () => {
    const scene = await alone();
    scene.after(10_000, () => scene.others.set(SIBLING, READY));
    const hookAt = scene.clock.now();
    const report = await scene.hook();
    expect(report.outcome).toBe('clean');
    expect(report.waitedForReplacementMs).toBeGreaterThan(9_900);
    expect(scene.writes[0].at - hookAt).toBeGreaterThan(10_000);
  });

  test('leaves in time for its whole hold, and is not clean', async () => {
    const report = await (await alone()).hook();
    expect(report).toMatchObject({ outcome: 'emptied', lastInstanceOf: ['orders'] });
    expect(report.waitedForReplacementMs).toBeGreaterThan(19_000);
    expect(report.phases.holdMs).toBeGreaterThanOrEqual(36_000);
  });

  test('waits longer for callers that will acknowledge', async () => {
    const scene = await alone();
    scene.declared.set(CALLER, { acknowledgesExcept: [] });
    scene.after(50_000, () => scene.others.set(SIBLING, READY));
    scene.after(51_500, () => scene.acknowledge(CALLER));
    expect(await scene.hook()).toMatchObject({ outcome: 'clean', callers: [{ source: 'ack' }] });
  });

  test('leaves in time for a slower caller of another service', async () => {
    const scene = new Scene();
    scene.standings.set('stock', 'enabled');
    scene.ports.set('stock', 9090);
    scene.usableFor = (service) => (service === 'stock' ? [SIBLING] : []);
    scene.subscribe(CALLER, { of: 'orders' });
    scene.declared.set(CALLER, 1_000);
    await scene.started();
    scene.subscribe('10.0.1.2', { of: 'stock' });

    const report = await scene.hook();

    expect(report.outcome).toBe('emptied');
    expect(report.phases.holdMs).toBeGreaterThanOrEqual(36_000);
  });

  test('stops waiting when a peer that has just called shows as a subscriber of another service', async () => {
    const scene = new Scene();
    scene.standings.set('stock', 'enabled');
    scene.usableFor = (service) => (service === 'orders' ? [SIBLING] : []);
    await scene.started();
    scene.send(CALLER);
    scene.after(500, () => scene.subscribe(CALLER, { of: 'orders' }));

    expect((await scene.hook()).waitedForReplacementMs).toBeLessThan(4_000);
  });

  test.each([
    ['it has no callers', {}, (scene) => (scene.subscribers = [])],
    ['--replacement-wait is 0', { replacementWaitMs: 0 }, () => {}],
    ['a lower address waits', {}, (scene) => scene.others.set('10.0.0.1', { ...FAILING, stop: 'waiting' })],
  ])('does not wait if %s', async (_name, policy, prepare) => {
    const scene = await alone(policy);
    prepare(scene);
    expect((await scene.hook()).waitedForReplacementMs).toBeUndefined();
  });

  test.each([
    ['a higher address that waits', SIBLING, 'waiting'],
    ['a lower address that has not decided', '10.0.0.1', 'deciding'],
    ['one that is leaving', '10.0.0.1', 'leaving'],
  ])('does not count on %s', async (_name, address, stop) => {
    const scene = await alone();
    scene.others.set(address, { ...FAILING, stop });
    expect((await scene.hook()).waitedForReplacementMs).toBeGreaterThan(0);
  });
});

describe('an app with the starter', () => {
  test('is not disabled, unless it stays listed', async () => {
    const [obedient, frozen] = await Promise.all([
      new Scene().withStarter().started(),
      new Scene().withStarter().started(),
    ]);
    frozen.obeys = false;
    const reports = await Promise.all([obedient.hook(), frozen.hook()]);
    expect(reports).toMatchObject([{ outcome: 'clean', heldMs: 2_005 }, { outcome: 'clean' }]);
    expect([obedient.writeKinds, frozen.writeKinds]).toEqual([[], ['disable']]);
  });

  test('has no caller in a scraper, until that makes another request', async () => {
    const observers = new Set([CALLER]);
    const scene = await new Scene()
      .withStarter({ isObserver: (address) => observers.has(address) })
      .started();
    scene.send(CALLER);
    await scene.pass(2_000);
    expect(scene.sidecar.known.callers.list()).toEqual([]);
    observers.clear();
    expect((await scene.hook()).callers).toMatchObject([{ address: CALLER, holdMs: 36_000 }]);
  });
});
