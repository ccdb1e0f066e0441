import { setTimeout as sleep } from 'node:timers/promises';
import { describe } from 'vitest';
import { Caller } from '../../../lab/caller.ts';
import { loopbackAlias } from '../../../lab/loopback.ts';
import { expectInService, untilWithdrawn } from '../../../lab/scene/checks.ts';
import type { Provider } from '../../../lab/scene/provider.ts';
import type { Scene } from '../../../lab/scene/scene.ts';
import { MARKER } from '../../../lab/sidecar.ts';
import { until } from '../../../lab/wait.ts';
import { hasOverrides, operator } from '../server.ts';
import { runRestore, SHORT_GRACE, slowTest, test } from './fixtures.ts';

/** Nacos deletes an override 60 to 65 s after an instance at its address has left. No event tells of it. */
const EXPIRY_MS = 67_000;
const WITHIN_TWO_EXPIRIES = { timeout: 3 * EXPIRY_MS, interval: 1000 };
const PINNED = /ignores the weight and enabled=false/;

const weightOf = async (app: Provider) => (await app.listed())?.weight;

/** The new app registers before the sidecar can free the address, so it inherits the disable. */
async function restartedPod(scene: Scene, protocol?: 'heartbeat') {
  const pod = await scene.pod({}, { weight: 0, protocol });
  await scene.hook(pod.sidecar);
  pod.sidecar.child.signal('SIGSTOP');
  await pod.app.stop();
  await pod.app.start({ weight: 7 });
  pod.sidecar.child.signal('SIGCONT');
  await until('the new app to be enabled', () => pod.app.isVisible());
  return pod;
}

describe.runIf(hasOverrides).concurrent("a restarted app's own values", () => {
  slowTest('come back, its DOWN call included, and no request is lost', async ({ scene, expect }) => {
    const { app, sidecar } = await restartedPod(scene);
    expect(await weightOf(app)).toBeGreaterThan(0);
    const { losses } = await scene.traffic(app);

    await expect.poll(() => weightOf(app), WITHIN_TWO_EXPIRIES).toBe(7);
    await app.client.register({ ...app.instance, enabled: false });

    await untilWithdrawn(app);
    expect(await losses()).toEqual([]);
    expect((await operator.instances(scene.service)).filter(({ ip }) => ip === app.ip)).toHaveLength(1);
    expect(JSON.stringify(await sidecar.plan())).not.toMatch(PINNED);
  });

  slowTest('come back when it registers after the address was freed', async ({ scene, expect }) => {
    const pod = await scene.pod();
    await scene.stopApp(pod);
    await pod.sidecar.waitForEvent('restored');

    await pod.app.start({ weight: 7, enabled: false });

    await expect
      .poll(() => pod.app.listed(), WITHIN_TWO_EXPIRIES)
      .toMatchObject({ weight: 7, enabled: false, metadata: { release: 'one' } });
  });

  slowTest('do not list it again when it is stopped within the minute', async ({ scene, expect }) => {
    const { app, sidecar } = await restartedPod(scene);
    const expired = sleep(EXPIRY_MS);
    const { caller, losses } = await scene.traffic(app);

    expect((await scene.hook(sidecar)).outcome).toBe('clean');
    // No sidecar is left to disable it a second time.
    await sidecar.kill();
    await app.drain();
    await expired;
    await scene.catchUp();

    expect([await app.isVisible(), caller.routesTo(app)]).toEqual([false, false]);
    expect(await losses()).toEqual([]);
  });

  slowTest("do not undo an operator's disable of that minute", async ({ scene, expect }) => {
    const { app } = await restartedPod(scene);
    const expired = sleep(EXPIRY_MS);
    const { losses } = await scene.traffic(app);

    await operator.disable(app.instance);
    await expired;
    await app.drain();
    await scene.catchUp();

    expect(await app.listed()).toMatchObject({ enabled: false });
    expect(await losses()).toEqual([]);
  });

  test('stay hidden if it registers by HTTP, which plan and the log say', async ({ scene, expect }) => {
    const { app, sidecar } = await restartedPod(scene, 'heartbeat');

    await expect.poll(() => sidecar.child.output).toMatch(PINNED);
    expect(JSON.stringify(await sidecar.plan())).toMatch(PINNED);
    await scene.catchUp();
    expect(await app.listed()).toMatchObject({ enabled: true, healthy: true, weight: 1 });
  });
});

describe.concurrent('a weight of 0', () => {
  /** A caller that follows weights, as the Nacos client's own balancer does. */
  async function lostByWeight(app: Provider) {
    const caller = new Caller(loopbackAlias());
    caller.update((await operator.view(app.instance)).filter(({ weight }) => weight > 0));
    const calls = await Promise.allSettled(Array.from({ length: 10 }, () => caller.call()));
    caller.close();
    return calls.filter(({ status }) => status === 'rejected');
  }

  test('is not passed on to the next pod at the address', async ({ scene, expect }) => {
    const { app, sidecar } = await scene.pod({}, { weight: 0 });
    await scene.stopApp({ app, sidecar });
    await sidecar.terminate();

    await app.start({ weight: 1 });

    expect(await lostByWeight(app)).toEqual([]);
  });

  slowTest.runIf(hasOverrides)('is not passed on by the restore command', async ({ scene, expect }) => {
    const { app, sidecar } = await scene.pod(SHORT_GRACE, { weight: 0 });
    await scene.hook(sidecar);
    await sidecar.kill();
    const marker = JSON.parse((await app.listed()).metadata[MARKER]);
    await app.stop();
    await app.start({ weight: 1 });

    await until('the shutdown to be over', () => Date.now() > marker.until);
    await runRestore({ service: scene.service.service });

    expect(await lostByWeight(app)).toEqual([]);
  });

  for (const whose of ['its own', "an operator's"]) {
    slowTest(`stays with an app that lives on after a stray hook: ${whose}`, async ({ scene, expect }) => {
      const { app, sidecar } = await scene.pod(SHORT_GRACE, { weight: whose === 'its own' ? 0 : 3 });
      if (whose !== 'its own') await operator.patch(app.instance, { enabled: true, weight: 0 });
      await until('the weight to show', async () => (await weightOf(app)) === 0);

      await scene.hook(sidecar);

      app.instance = { ...app.instance, weight: 0 };
      await expectInService(expect, app);
    });
  }
});
