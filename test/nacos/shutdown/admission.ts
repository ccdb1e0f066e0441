import { describe } from 'vitest';
import { sendOk } from '../../../lab/http.ts';
import { expectInService, metricsOf, untilWithdrawn } from '../../../lab/scene/checks.ts';
import { withBudget, type Scene } from '../../../lab/scene/scene.ts';
import { runCommand } from '../../../lab/sidecar.ts';
import { until } from '../../../lab/wait.ts';
import { HOLD_MS, slowTest, test } from './fixtures.ts';

/** A pod whose probe passes while `health.isUp`. It has no sibling unless the test makes one. */
async function probedPod(scene: Scene, health: { isUp: boolean }, flags = {}) {
  const app = await scene.provider();
  app.actions['/health'] = () => (health.isUp ? undefined : Promise.reject(new Error('down')));
  const probe = { 'readiness-url': `http://pod:${app.port}/health`, 'readiness-period': '1s' };
  return { app, sidecar: await scene.startSidecar(app, { ...probe, ...flags }) };
}

describe.concurrent('an app that is not ready', () => {
  test('is taken out on first sight, and its pod is ready once it is back', async ({ scene, expect }) => {
    const health = { isUp: false };
    const { app, sidecar } = await probedPod(scene, health);
    await untilWithdrawn(app);
    expect(await sidecar.json('/state')).toEqual({ state: 'serving', admitted: false, reason: 'starting' });
    expect((await sidecar.send('/ready')).status).toBe(503);

    const { headers } = await sidecar.send('/state');
    const change = sidecar.json(`/state?unless=${encodeURIComponent(headers.etag)}`);
    health.isUp = true;

    expect(await change).toEqual({ state: 'serving', admitted: true });
    await sidecar.untilReady();
    expect(await app.isVisible()).toBe(true);
    expect((await sidecar.plan()).callers).toEqual([]);
  });

  test('leaves for a ready sibling, but not when all fail together', async ({ scene, expect }) => {
    const healths = [{ isUp: true }, { isUp: true }];
    const pods = await Promise.all(healths.map((health) => probedPod(scene, health)));
    await Promise.all(pods.map(({ sidecar }) => sidecar.untilReady()));
    const caller = await scene.caller();
    const load = scene.load(() => caller.call());
    const probesOf = ({ app }) => app.received.filter(({ path }) => path === '/health').length;

    for (const health of healths) health.isUp = false;
    const enough = pods.map((pod) => probesOf(pod) + 10);
    await until('both to have failed for long', () =>
      pods.every((pod, index) => probesOf(pod) > enough[index]),
    );
    expect(
      pods.flatMap(({ sidecar }) => sidecar.logs).filter(({ event }) => event === 'out'),
    ).not.toContainEqual(expect.objectContaining({ reason: 'unready' }));

    healths[1].isUp = true;
    await untilWithdrawn(pods[0].app);
    expect(await metricsOf(pods[0].sidecar)).toMatchObject({ 'nacos_prestop_out{reason="unready"}': 1 });
    healths[0].isUp = true;
    await expectInService(expect, pods[0].app);
    expect((await load.stop()).failures).toEqual([]);
  });
});

describe.concurrent('the last instance', () => {
  test('stays listed until its replacement is, also when two stop together', async ({ scene, expect }) => {
    const pods = await Promise.all([scene.pod({}, { alone: true }), scene.pod({}, { alone: true })]);
    const caller = await scene.caller();
    const load = scene.load(() => caller.call());

    const stops = pods.map((pod) => scene.stopApp(pod));
    expect(await Promise.race(stops)).toMatchObject({ outcome: 'clean' });
    await scene.provider();

    const waits = (await Promise.all(stops)).map((report) => [
      report.outcome,
      report.waitedForReplacementMs > HOLD_MS,
    ]);
    expect(waits).toContainEqual(['clean', true]);
    await caller.call();
    expect((await load.stop()).failures).toEqual([]);
  });

  slowTest('is not clean if none comes', async ({ scene, expect }) => {
    const pod = await scene.pod(withBudget(HOLD_MS + 6000), { alone: true });
    await sendOk(pod.app.url, { localAddress: (await scene.caller()).ip });

    expect((await pod.sidecar.plan()).outcome).toBe('emptied');
    expect(await scene.hook(pod.sidecar)).toMatchObject({
      outcome: 'emptied',
      waitedForReplacementMs: expect.any(Number),
    });
  });
});

test.concurrent(
  'offline returns when callers have let go, outlasts a restart, and online ends it',
  async ({ scene, expect }) => {
    const { app, sidecar } = await scene.pod();
    const { caller, losses } = await scene.traffic(app);
    const listen = `${app.ip}:${sidecar.port}`;
    expect((await sidecar.send('/offline', { method: 'POST', localAddress: caller.ip })).status).toBe(403);

    expect(await runCommand('offline', { listen })).toMatchObject({
      code: 0,
      output: expect.stringContaining('offline clean'),
    });
    expect(caller.routesTo(app)).toBe(false);
    await sidecar.kill();
    await scene.startSidecar(app);
    expect((await runCommand('plan', { listen })).output).toContain('out of Nacos (offline)');
    await scene.catchUp();
    expect(await app.isVisible()).toBe(false);

    expect((await runCommand('online', { listen })).code).toBe(0);
    await expectInService(expect, app);
    expect(await losses()).toEqual([]);
  },
);
