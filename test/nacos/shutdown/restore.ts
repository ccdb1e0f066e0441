import { describe } from 'vitest';
import { isWrite } from '../../../lab/proxy.ts';
import { unique } from '../../../lab/unique.ts';
import { MARKER } from '../../../lab/sidecar.ts';
import { until } from '../../../lab/wait.ts';
import { hasOverrides, line, operator } from '../server.ts';
import { expectAddressFreed, expectInService, untilWithdrawn } from '../../../lab/scene/checks.ts';
import { runRestore, SHORT_GRACE, slowTest, test } from './fixtures.ts';

const NEXT_RELEASE = { metadata: { release: 'two', canary: 'yes' } };

describe.concurrent('an app that restarts at the same address', () => {
  test('is back with its new metadata, and can be stopped again', async ({ scene, expect }) => {
    const pod = await scene.pod();
    await scene.stopApp(pod);

    await pod.app.start(NEXT_RELEASE);

    await expectInService(expect, pod.app);
    await pod.sidecar.untilState('serving');
    const { losses } = await scene.traffic(pod.app);
    expect(await scene.stopApp(pod)).toMatchObject({ outcome: 'clean', callerCount: 1 });
    expect(await losses()).toEqual([]);
  });

  slowTest('is back when it registers long after the old one left', async ({ scene, expect }) => {
    const pod = await scene.pod();
    await scene.stopApp(pod);
    await pod.sidecar.untilState('serving');

    await pod.app.start(NEXT_RELEASE);

    await expectInService(expect, pod.app);
  });

  test('is back when its old registration never left', async ({ scene, expect }) => {
    const pod = await scene.pod({}, { protocol: 'heartbeat' });
    await scene.hook(pod.sidecar);
    pod.app.kill();

    await pod.app.start(NEXT_RELEASE);

    await expectInService(expect, pod.app);
  });

  test.runIf(hasOverrides)(
    'is back with its new metadata when it restarts before the disable is read back',
    async ({ scene, expect }) => {
      const proxy = await scene.proxy();
      const { app, sidecar } = await scene.pod({ nacos: proxy.url });
      const restart = async () => {
        app.kill();
        await app.start(NEXT_RELEASE);
        await until('the new metadata to show', async () => (await app.listed())?.metadata.release === 'two');
      };
      let isDisabled = false;
      let restarted;
      proxy.fault = async (_, request) => {
        if (isWrite(request)) isDisabled ||= `${request.path}${request.body}`.includes(MARKER);
        else if (isDisabled) await (restarted ??= restart());
        return false;
      };

      await scene.hook(sidecar);

      await expectInService(expect, app);
      expect(restarted).toBeDefined();
    },
  );

  test('is back with a new sidecar when the old one was killed', async ({ scene, expect }) => {
    const { app, sidecar } = await scene.pod();
    await scene.hook(sidecar);
    await sidecar.kill();
    await app.stop();
    await app.untilGone();

    // As in a pod, the sidecar starts before the app.
    await scene.startSidecar(app);
    await app.start(NEXT_RELEASE);

    await expectInService(expect, app);
  });
});

describe.concurrent('an app that lives on', () => {
  slowTest('is back when its sidecar alone is stopped and started', async ({ scene, expect }) => {
    const { app, sidecar } = await scene.pod(SHORT_GRACE);
    sidecar.child.signal('SIGTERM');
    await untilWithdrawn(app);
    expect(await sidecar.child.exited).toEqual({ code: 0, signal: null });

    await scene.startSidecar(app);

    await expectInService(expect, app);
  });

  test('is back after twice the grace period when its sidecar is killed in mid-hold', async ({
    scene,
    expect,
  }) => {
    const { app, sidecar } = await scene.pod({ ...SHORT_GRACE, 'min-hold': '4s' });
    const { losses } = await scene.traffic(app);
    const hookedAt = Date.now();
    const hook = scene.hook(sidecar);
    await sidecar.untilState('holding');
    await sidecar.kill();
    await expect(hook).rejects.toThrow();

    const next = await scene.startSidecar(app);

    await expectInService(expect, app);
    expect(Date.now() - hookedAt).toBeGreaterThanOrEqual(10_000);
    expect((await scene.stopApp({ app, sidecar: next })).outcome).toBe('clean');
    expect(await losses()).toEqual([]);
    await expectAddressFreed(expect, { app, sidecar: next });
  });

  slowTest('is back twice the grace period after a stray hook', async ({ scene, expect }) => {
    const { app, sidecar } = await scene.pod(SHORT_GRACE);
    const hookedAt = Date.now();
    await scene.hook(sidecar);

    await expectInService(expect, app);

    expect(Date.now() - hookedAt).toBeGreaterThanOrEqual(10_000);
    expect(await sidecar.waitForEvent('restored')).toMatchObject({ reason: expect.any(String) });
  });

  slowTest('is told by --online-url to undo its offline call', async ({ scene, expect }) => {
    const app = await scene.provider();
    app.actions['/out'] = () => app.client.deregister(app.instance);
    app.actions['/in'] = () => app.client.register(app.instance);
    const urls = { 'offline-url': `${app.url}/out`, 'online-url': `${app.url}/in` };
    const sidecar = await scene.sidecar(app, { ...SHORT_GRACE, ...urls });

    await scene.hook(sidecar);
    await untilWithdrawn(app);

    await expectInService(expect, app);
    expect(app.received.map(({ path }) => path)).toEqual(['/out', '/in']);
  });

  slowTest.runIf(hasOverrides)(
    'keeps the weight and labels that an operator gave it',
    async ({ scene, expect }) => {
      const { app, sidecar } = await scene.pod(SHORT_GRACE);
      await operator.put(app.instance, { enabled: true, weight: 9, metadata: { lane: 'blue' } });
      await until('the edit to show', async () => (await app.listed())?.weight === 9);

      await scene.hook(sidecar);

      await expect.poll(() => app.isVisible()).toBe(true);
      const { weight, metadata } = await app.listed();
      expect({ weight, metadata }).toEqual({ weight: 9, metadata: { release: 'one', lane: 'blue' } });
    },
  );
});

describe.concurrent('a disable stays', () => {
  test('when an operator made it', async ({ scene, expect }) => {
    const app = await scene.provider();
    await operator.disable(app.instance);
    await untilWithdrawn(app);
    const sidecar = await scene.sidecar(app);

    expect((await scene.hook(sidecar)).outcome).toBe('clean');
    await app.drain();
    await app.listen();
    await sidecar.untilState('serving');

    await scene.catchUp();
    const { enabled, metadata } = await app.listed();
    expect({ enabled, metadata }).toEqual({ enabled: false, metadata: { release: 'one' } });
  });

  slowTest.runIf(hasOverrides)(
    'when an operator made it and the address is reused',
    async ({ scene, expect }) => {
      const pod = await scene.pod();
      await operator.disable(pod.app.instance);
      await untilWithdrawn(pod.app);
      await scene.stopApp(pod);
      await pod.sidecar.terminate();

      await pod.app.start();

      expect(await pod.app.listed()).toMatchObject({ enabled: false });
    },
  );

  slowTest('while a dead app is still registered', async ({ scene, expect }) => {
    const { app, sidecar } = await scene.pod(SHORT_GRACE);
    await scene.hook(sidecar);
    await app.drain();
    await sidecar.terminate();

    const next = await scene.startSidecar(app);

    expect((await next.plan()).registrations).toMatchObject([{ enabled: false }]);
    await scene.catchUp();
    expect(await app.listed()).toMatchObject({ enabled: false });
  });
});

// No list on r-nacos shows a disabled instance.
describe.skipIf(line === 'r-nacos').concurrent('the restore command', () => {
  slowTest('lists and clears old disables of sidecars, and no others', async ({ scene, expect }) => {
    const namespace = unique('team');
    await operator.createNamespace(namespace);
    scene.service = { ...scene.service, namespace };
    const [abandoned, stopping, parked] = await Promise.all([
      scene.pod(SHORT_GRACE),
      scene.pod(),
      scene.provider(),
    ]);
    await Promise.all([
      scene.hook(abandoned.sidecar),
      scene.hook(stopping.sidecar),
      operator.disable(parked.instance),
    ]);
    await abandoned.sidecar.kill();
    const marker = JSON.parse((await abandoned.app.listed()).metadata[MARKER]);
    await until('the shutdown to be over by any measure', () => Date.now() > marker.until, {
      timeoutMs: 90_000,
    });

    const dryRun = await runRestore({ namespace, 'dry-run': true });

    expect(dryRun).toMatchObject({ code: 0, output: expect.stringContaining(abandoned.app.ip) });
    expect(dryRun.output).not.toContain(parked.ip);
    await scene.catchUp();
    expect(await abandoned.app.isVisible()).toBe(false);

    expect(await runRestore({ namespace })).toMatchObject({
      code: 0,
      output: expect.stringContaining(abandoned.app.ip),
    });

    await expectInService(expect, abandoned.app);
    expect([await stopping.app.isVisible(), await parked.isVisible()]).toEqual([false, false]);
  });
});
