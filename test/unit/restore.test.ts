import { describe, expect, test, vi } from 'vitest';
import { Scene } from './scene.ts';

async function released(policy?, app?) {
  const scene = await new Scene(policy, app).started();
  await scene.hook();
  return scene;
}

describe('after the release', () => {
  test('a dead app that is still registered is never enabled', async () => {
    const scene = await released();
    scene.listener = undefined;
    await scene.pass(400_000);
    expect(scene.writeKinds).toEqual(['disable']);
  });

  test('the address is freed only once the app has stopped listening and its instance has left', async () => {
    const scene = await released();
    scene.standings.set('orders', 'absent');
    await scene.pass(20_000);
    expect(scene.writeKinds).toEqual(['disable']);
    scene.listener = undefined;
    await scene.pass(1_000);
    expect(scene.writeKinds).toEqual(['disable', 'free']);
    expect(scene.sidecar.publicState.state).toBe('serving');
  });

  test('nothing is written to an instance that left more than a minute ago', async () => {
    const scene = await released();
    scene.standings.set('orders', 'absent');
    await scene.pass(61_000);
    scene.listener = undefined;
    await scene.pass(5_000);
    expect(scene.writeKinds).toEqual(['disable']);
  });

  test('an app that is never stopped is taken back after two grace periods, and not before', async () => {
    const app = { goOffline: vi.fn(async () => {}), goOnline: vi.fn(async () => {}) };
    const scene = await released({}, app);
    await scene.pass(175_000);
    expect(scene.writeKinds).toEqual(['disable']);
    await scene.pass(6_000);
    expect(scene.writeKinds).toEqual(['disable', 'enable']);
    expect(app.goOnline).toHaveBeenCalledOnce();
  });

  test('an app that is restarted during an outage is enabled when Nacos is back', async () => {
    const scene = await released();
    scene.isNacosDown = true;
    scene.listener = 'second';
    await scene.pass(300_000);
    scene.isNacosDown = false;
    await scene.pass(10_000);
    expect(scene.standings.get('orders')).toBe('enabled');
  });

  test('a disable that timed out and lands under the next app is undone', async () => {
    const scene = await new Scene().started();
    scene.writesHang = true;
    await scene.hook();
    scene.listener = 'second';
    await scene.pass(30_000);
    scene.standings.set('orders', 'withdrawn');
    await scene.pass(4_000);
    expect(scene.standings.get('orders')).toBe('enabled');
  });

  test('a disable that an operator has taken over stays', async () => {
    const scene = await released();
    scene.standings.set('orders', 'disabled');
    scene.listener = 'second';
    await scene.pass(10_000);
    expect(scene.writeKinds).toEqual(['disable']);
  });

  test('a repeated hook gets the same answer, and a hook for the next app its own shutdown', async () => {
    const drain = vi.fn(async () => {});
    const scene = await released({}, { drain });
    expect(await scene.hook()).toBe(scene.reports[0]);
    expect(drain).toHaveBeenCalledOnce();
    scene.listener = 'second';
    await scene.pass(3_000);
    await scene.hook();
    expect(scene.writeKinds).toEqual(['disable', 'enable', 'disable']);
    expect(scene.reports).toHaveLength(2);
  });

  test('a port that a starting app opened during the hold is no sign of a new app', async () => {
    const scene = new Scene();
    scene.listener = undefined;
    await scene.started();
    scene.after(1_000, () => (scene.listener = 'first'));
    await scene.hook();
    await scene.pass(10_000);
    expect(scene.writeKinds).toEqual(['disable']);
  });
});

describe("the sidecar's own SIGTERM", () => {
  test('starts no shutdown when no app listens', async () => {
    const scene = await new Scene().started();
    scene.listener = undefined;
    await scene.until(scene.sidecar.terminate());
    expect(scene.writes).toEqual([]);
  });

  test('with no hook, ends at the release and leaves the app to be found by its marker', async () => {
    const goOffline = vi.fn(async () => {});
    const scene = await new Scene({}, { goOffline }).started();
    await scene.until(scene.sidecar.terminate());
    expect(scene.standings.get('orders')).toBe('withdrawn');
    expect(scene.reports).toHaveLength(1);
    expect(goOffline).not.toHaveBeenCalled();
  });

  test('with a hook, waits to free the address', async () => {
    const scene = await new Scene().started();
    scene.after(200, () => void scene.sidecar.hook());
    scene.after(10_000, () => (scene.listener = undefined));
    scene.after(20_000, () => scene.standings.set('orders', 'absent'));
    await scene.until(scene.sidecar.terminate());
    expect(scene.writeKinds).toEqual(['disable', 'free']);
  });

  test('ends before the grace period does when the app will not stop', async () => {
    const scene = await new Scene().started();
    const startedAt = scene.clock.now();
    void scene.sidecar.hook();
    const { at } = await scene.until(scene.sidecar.terminate());
    expect(at - startedAt).toBeGreaterThan(89_000);
    expect(at - startedAt).toBeLessThan(90_000);
    expect(scene.writeKinds).toEqual(['disable']);
  });

  test('does not wait out the grace period for a persistent instance', async () => {
    const scene = new Scene();
    scene.ephemeral = false;
    await (await scene.started()).hook();
    scene.listener = undefined;
    const startedAt = scene.clock.now();
    expect((await scene.until(scene.sidecar.terminate())).at - startedAt).toBeLessThan(4_000);
  });
});

describe('an idle sidecar', () => {
  test('makes at most two calls in any minute, however many registrations it has', async () => {
    const scene = new Scene();
    scene.standings = new Map(Array.from({ length: 50 }, (_, index) => [`service-${index}`, 'enabled']));
    await scene.started();
    // Until then it looks out for late registrations.
    await scene.pass(150_000);
    scene.requests = [];
    await scene.pass(1_200_000);
    const { requests } = scene;
    expect(requests.length).toBeGreaterThan(20);
    expect(requests.filter((at, index) => at - requests[index - 2] <= 60_000)).toEqual([]);
  });

  test.each([
    [3_000, 3_000],
    [55_000, 15_000],
    [900_000, 280_000],
  ])('restores a registration that inherits a disable after %i ms', async (lateMs, withinMs) => {
    const scene = await new Scene().started();
    await scene.pass(lateMs);
    scene.standings.set('stock', 'withdrawn');
    await scene.pass(withinMs);
    expect(scene.standings.get('stock')).toBe('enabled');
  });
});

describe('a hook for an app that is being brought back', () => {
  test('is a new shutdown, which waits for the online call to show', async () => {
    let report;
    const scene = new Scene(
      {},
      {
        goOffline: async () => void scene.standings.set('orders', 'absent'),
        goOnline: async () => {
          report = scene.sidecar.hook();
          await scene.clock.sleep(6_000);
          scene.standings.set('orders', 'enabled');
        },
      },
    );
    await (await scene.started()).hook();
    await scene.pass(180_000);

    expect((await scene.until(report)).value.phases.withdrawMs).toBeGreaterThan(6_000);
    expect(scene.standings.get('orders')).toBe('withdrawn');
  });
});

describe('a restarted sidecar', () => {
  test.each(['its notes', 'the marker', 'a marker of format 1'])(
    'learns from %s that its app is draining',
    async (source) => {
      const scene = await released();
      if (source !== 'its notes') scene.notes = undefined;
      if (source.endsWith('1')) scene.mark = { by: scene.mark.by, until: scene.mark.until };
      scene.restartSidecar();

      await scene.pass(170_000);
      expect([scene.sidecar.publicState.state, ...scene.writeKinds]).toEqual(['released', 'disable']);
      await scene.pass(12_000);
      expect([scene.sidecar.publicState.state, ...scene.writeKinds]).toEqual([
        'serving',
        'disable',
        'enable',
      ]);
    },
  );

  test('holds a repeated hook no longer than the first one could have been', async () => {
    const scene = await new Scene().started();
    scene.subscribe('10.0.1.1');
    const hookAt = scene.clock.now();
    void scene.sidecar.hook();
    await scene.pass(30_000);
    scene.restartSidecar();

    const { value, at } = await scene.until(scene.sidecar.hook());

    expect([value.outcome, at - hookAt]).toEqual(['deadline', 59_700]);
  });
});

test('nothing is enabled where the sockets cannot be listed', async () => {
  const scene = new Scene();
  scene.hasProc = false;
  await (await scene.started()).hook();
  await scene.pass(600_000);
  expect(scene.writeKinds).toEqual(['disable']);
});

describe('a disabled instance that was there before the sidecar', () => {
  test.each([
    ['persistent, of another workload', false, 'billing-7d9c8b6f5-x2x4q', {}, undefined],
    [
      'persistent, beside a service that its app did not have',
      false,
      'orders-1',
      { stock: 'enabled' },
      undefined,
    ],
    ['persistent, of this workload', false, 'orders-1', {}, 12_000],
    ['ephemeral, of another workload', true, 'billing-0', {}, 42_000],
  ])('%s', async (_name, ephemeral, by, others, enabledWithinMs) => {
    const scene = new Scene();
    Object.assign(scene, { ephemeral, mark: { by, until: 0, socket: 'old', stops: true, services: 1 } });
    scene.standings = new Map(Object.entries({ orders: 'withdrawn', ...others }));
    await scene.started();
    expect(scene.writeKinds).toEqual([]);

    await scene.pass(enabledWithinMs ?? 600_000);

    expect(scene.writeKinds).toEqual(enabledWithinMs ? ['enable'] : []);
  });
});
