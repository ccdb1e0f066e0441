import { describe } from 'vitest';
import { unique } from '../../../lab/unique.ts';
import { loopbackAlias } from '../../../lab/loopback.ts';
import type { Sidecar } from '../../../lab/sidecar.ts';
import { until } from '../../../lab/wait.ts';
import { operator } from '../server.ts';
import { callerAt, expectHeld, expectInService } from '../../../lab/scene/checks.ts';
import { DELIVERY_MS, MIN_HOLD_MS, slowTest, test } from './fixtures.ts';
import type { Provider } from '../../../lab/scene/provider.ts';

const LONG_CACHE = { 'caller-cache': '4s' };
const FULL_HOLD_MS = DELIVERY_MS + 4000;

async function acknowledge(
  { app, sidecar }: { app: Provider; sidecar: Sidecar },
  from: string,
  changes = {},
) {
  const { service, ip, port } = app.instance;
  const body = JSON.stringify({ service, group: 'DEFAULT_GROUP', namespace: 'public', ip, port, ...changes });
  const headers = { 'content-type': 'application/json' };
  return (await sidecar.send('/ack', { method: 'POST', headers, body, localAddress: from })).status;
}

describe.concurrent('an acknowledgement', () => {
  test('ends the hold of its sender', async ({ scene, expect }) => {
    const pod = await scene.pod({ 'caller-cache': undefined });
    const { caller, losses } = await scene.traffic(pod.app, { cacheMs: 0 });

    const stopped = scene.stopApp(pod);
    await until('the caller to let go', () => !caller.routesTo(pod.app), { intervalMs: 5 });
    // Left out, the group and the namespace are the default ones.
    expect(await acknowledge(pod, caller.ip, { group: undefined, namespace: undefined })).toBe(204);
    const report = await stopped;

    expect(await losses()).toEqual([]);
    expect(report).toMatchObject({ outcome: 'clean', callers: [{ address: caller.ip, source: 'ack' }] });
    expectHeld(expect, report, MIN_HOLD_MS);
  });

  slowTest('from another address or for another instance shortens nothing', async ({ scene, expect }) => {
    const pod = await scene.pod(LONG_CACHE);
    const caller = await scene.caller();
    const others = [
      { service: 'other' },
      { group: 'other' },
      { namespace: 'other' },
      { port: 1 },
      { ip: caller.ip },
    ];

    const hook = scene.hook(pod.sidecar);
    await pod.sidecar.untilState('holding');
    await acknowledge(pod, loopbackAlias(), { caller: caller.ip, address: caller.ip });
    for (const other of others)
      expect(await acknowledge(pod, caller.ip, other), JSON.stringify(other)).toBe(409);
    const report = await hook;

    expect(report.callers).toMatchObject([{ address: caller.ip, source: 'setting' }]);
    expectHeld(expect, report, FULL_HOLD_MS);
  });

  slowTest('for one service leaves the hold for another', async ({ scene, expect }) => {
    const app = await scene.provider();
    const second = await scene.provider({ ip: app.ip, service: unique('stock') });
    const sidecar = await scene.sidecar(app, { ...LONG_CACHE, 'app-port': `${app.port},${second.port}` });
    const caller = await scene.caller();
    await scene.caller({ ip: caller.ip, of: second.instance });

    const hook = scene.hook(sidecar);
    await sidecar.untilState('holding');
    expect(await acknowledge({ app, sidecar }, caller.ip)).toBe(204);

    expectHeld(expect, await hook, FULL_HOLD_MS);
  });

  slowTest('from before the hook or an earlier shutdown shortens nothing', async ({ scene, expect }) => {
    const pod = await scene.pod(LONG_CACHE);
    const caller = await scene.caller();
    const earlier = scene.stopApp(pod);
    await pod.sidecar.untilState('holding');
    expect(await acknowledge(pod, caller.ip)).toBe(204);
    await earlier;
    await pod.app.start();
    await expectInService(expect, pod.app);
    await pod.sidecar.untilState('serving');

    expect(await acknowledge(pod, caller.ip)).toBe(409);
    const report = await scene.hook(pod.sidecar);

    expect(callerAt(report, caller.ip)).toMatchObject({ source: 'setting' });
    expectHeld(expect, report, FULL_HOLD_MS);
  });

  test('is void once the instance has reappeared', async ({ scene, expect }) => {
    const pod = await scene.pod(LONG_CACHE);
    // The second caller never acknowledges, which keeps the hold open.
    const [caller] = await Promise.all([scene.caller(), scene.caller()]);

    const hook = scene.hook(pod.sidecar);
    await pod.sidecar.untilState('holding');
    expect(await acknowledge(pod, caller.ip)).toBe(204);
    await operator.enable(pod.app.instance);

    expect(callerAt(await hook, caller.ip)).toMatchObject({ source: 'setting' });
  });
});
