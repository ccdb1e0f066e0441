import { describe } from 'vitest';
import { sendOk } from '../../../lab/http.ts';
import { loopbackAlias } from '../../../lab/loopback.ts';
import { runCommand } from '../../../lab/sidecar.ts';
import { nacos } from '../server.ts';
import { expectAddressFreed, expectHeld, expectInService, metricsOf } from '../../../lab/scene/checks.ts';
import { HOLD_MS, slowTest, test } from './fixtures.ts';
import { withBudget } from '../../../lab/scene/scene.ts';

describe.concurrent('one shutdown', () => {
  test('is shared by concurrent hooks, and told in one log line', async ({ scene, expect }) => {
    const pod = await scene.pod();
    const { caller, losses } = await scene.traffic(pod.app);

    const first = [scene.hook(pod.sidecar), scene.hook(pod.sidecar)];
    await pod.sidecar.untilState('holding');
    const reports = await Promise.all([...first, scene.hook(pod.sidecar)]);
    const afterRelease = await scene.hook(pod.sidecar);
    await pod.app.stop();

    expect(await losses()).toEqual([]);
    expect([...reports, afterRelease]).toEqual(Array(4).fill(reports[0]));
    const story = await pod.sidecar.waitForEvent('shutdown');
    expect(story).toMatchObject({ outcome: 'clean', phases: reports[0].phases });
    expect(story.msg).toContain(caller.ip);
    expect(pod.sidecar.logs.filter(({ event }) => event === 'shutdown')).toHaveLength(1);
    const metrics = await metricsOf(pod.sidecar);
    expect(metrics['nacos_prestop_shutdowns_total{outcome="clean"}']).toBe(1);
    expect(Object.keys(metrics).join()).not.toMatch(/127\.\d+\./);
  });

  test('is joined by a hook that comes after SIGTERM', async ({ scene, expect }) => {
    const pod = await scene.pod();
    const { losses } = await scene.traffic(pod.app);

    pod.sidecar.child.signal('SIGTERM');
    await pod.sidecar.untilState('holding');
    pod.sidecar.child.signal('SIGTERM');
    const report = await scene.stopApp(pod);

    expect(await losses()).toEqual([]);
    expect(report.outcome).toBe('clean');
    expect(await pod.sidecar.child.exited).toEqual({ code: 0, signal: null });
    await expectAddressFreed(expect, pod);
  });

  slowTest('goes on when the hook hangs up', async ({ scene, expect }) => {
    const pod = await scene.pod();
    await scene.caller();
    const hangUp = new AbortController();
    const hook = pod.sidecar.hook({ signal: hangUp.signal });
    await pod.sidecar.untilState('holding');

    hangUp.abort();

    await expect(hook).rejects.toThrow();
    const story = await pod.sidecar.waitForEvent('shutdown');
    expect(story.outcome).toBe('clean');
    expectHeld(expect, story, HOLD_MS);
  });

  slowTest('is reported in under 4 KiB however many call', async ({ scene, expect }) => {
    const pod = await scene.pod();
    const peers = Array.from({ length: 100 }, loopbackAlias);
    for (const localAddress of peers) await sendOk(pod.app.url, { localAddress });

    const body = await sendOk(`${pod.sidecar.url}/prestop`);

    expect(Buffer.byteLength(body)).toBeLessThan(4096);
    expect(JSON.parse(body)).toMatchObject({ outcome: 'clean', callerCount: 100 });
  });

  test('is not started by SIGTERM when no app listens', async ({ scene, expect }) => {
    const { app, sidecar } = await scene.pod();
    await app.drain();

    expect(await sidecar.terminate()).toEqual({ code: 0, signal: null });

    expect(sidecar.logs.filter(({ event }) => event === 'shutdown')).toEqual([]);
    await expectInService(expect, app);
  });
});

describe.concurrent('/ready', () => {
  test('waits for the registration, and then never fails', async ({ scene, expect }) => {
    const app = scene.newProvider();
    const sidecar = await scene.startSidecar(app);
    const statusOf = async (route) => (await sidecar.send(route, { localAddress: loopbackAlias() })).status;
    await sidecar.plan();
    expect([await statusOf('/ready'), await statusOf('/healthz')]).toEqual([503, 200]);

    await app.start();
    await sidecar.untilReady();
    await scene.stopApp({ app, sidecar });

    expect(await statusOf('/ready')).toBe(200);
  });
});

describe.concurrent('the command', () => {
  test('plan forecasts and changes nothing, and stop shuts down', async ({ scene, expect }) => {
    const { app, sidecar } = await scene.pod();
    const { caller, losses } = await scene.traffic(app);
    const listen = `${app.ip}:${sidecar.port}`;

    const table = await runCommand('plan', { listen });
    const json = await runCommand('plan', { json: true }, { env: { PRESTOP_LISTEN: listen } });

    expect(table.code).toBe(0);
    for (const text of [scene.service.service, caller.ip]) expect(table.output).toContain(text);
    expect(JSON.parse(json.output)).toMatchObject({
      state: 'serving',
      fits: true,
      registrations: [{ ...scene.service, ip: app.ip, port: app.port, enabled: true }],
      callers: [{ address: caller.ip, holdMs: HOLD_MS }],
    });
    await expectInService(expect, app);

    const stop = await runCommand('stop', { listen });
    await app.stop();

    expect(stop).toMatchObject({ code: 0, output: expect.stringContaining('clean') });
    expect(await losses()).toEqual([]);
  });

  slowTest('plan says when a hold would not fit the grace period', async ({ scene, expect }) => {
    const { app, sidecar } = await scene.pod(withBudget(5000));
    const caller = await scene.caller();
    await scene.startSidecar(caller, { 'caller-only': true, 'own-cache': '20s' });

    expect(await sidecar.plan()).toMatchObject({ fits: false, budgetMs: 5000 });
    expect(await metricsOf(sidecar)).toMatchObject({ nacos_prestop_hold_fits: 0 });

    const { output } = await runCommand('plan', { listen: `${app.ip}:${sidecar.port}` });
    expect(output).toContain('--grace-period');
  });

  test('serve refuses a grace period that leaves no time for a hold', async ({ scene, expect }) => {
    const ip = loopbackAlias();
    const flags = { nacos: nacos.url, ip, 'host-ip': scene.node, listen: `${ip}:0`, 'grace-period': '30s' };

    const { code, output } = await runCommand('serve', flags);

    expect(code).toBe(2);
    expect(output).toMatch(/^.*--grace-period.*79s.*$/);
  });
});
