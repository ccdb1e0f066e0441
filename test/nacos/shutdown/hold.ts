import { connect, createServer } from 'node:net';
import { describe } from 'vitest';
import { unique } from '../../../lab/unique.ts';
import { Caller } from '../../../lab/caller.ts';
import { sendOk } from '../../../lab/http.ts';
import { loopbackAlias } from '../../../lab/loopback.ts';
import { listen } from '../../../lab/ports.ts';
import { until } from '../../../lab/wait.ts';
import { hasGrpc, hasUdpPush, line } from '../server.ts';
import { callerAt, expectHeld } from '../../../lab/scene/checks.ts';
import { DELIVERY_MS, HOLD_MS, MIN_HOLD_MS, slowTest, test } from './fixtures.ts';
import { withBudget } from '../../../lab/scene/scene.ts';

const LONG_CACHE = { 'caller-cache': '3s' };
const POLLER_HOLD_MS = 1000 + 3000;

describe.concurrent('a hold', () => {
  test('is the least one when nobody calls', async ({ scene, expect }) => {
    const pod = await scene.pod({ 'caller-cache': undefined });

    const report = await scene.hook(pod.sidecar);

    expect(report).toMatchObject({ outcome: 'clean', callerCount: 0, callers: [] });
    expectHeld(expect, report, MIN_HOLD_MS);
  });

  test('covers a subscriber that has never called', async ({ scene, expect }) => {
    const pod = await scene.pod(LONG_CACHE);
    const caller = await scene.caller();

    const report = await scene.hook(pod.sidecar);

    expect(report.callers).toMatchObject([{ address: caller.ip, source: 'setting' }]);
    expectHeld(expect, report, DELIVERY_MS + 3000);
  });

  test('is lengthened by a caller that keeps sending', async ({ scene, expect }) => {
    const pod = await scene.pod({ quiet: '2s' });
    const cacheMs = HOLD_MS + 2000;
    const { caller, losses } = await scene.traffic(pod.app, { cacheMs });

    const report = await scene.stopApp(pod);

    expect(await losses()).toEqual([]);
    expect(report.outcome).toBe('clean');
    expect(callerAt(report, caller.ip)).toMatchObject({ outlasted: true });
    expectHeld(expect, report, cacheMs);
  });

  slowTest(
    'is lengthened by a caller that opens a connection for each request',
    async ({ scene, expect }) => {
      const pod = await scene.pod({ quiet: '2s' });
      const localAddress = loopbackAlias();
      const load = scene.load(() => sendOk(pod.app.url, { localAddress }), 5);

      const stopped = scene.stopApp(pod);
      await pod.sidecar.untilState('holding');
      const enough = load.sent + 20;
      await until('four more seconds of requests', () => load.sent >= enough);

      expect((await load.stop()).failures).toEqual([]);
      expect((await stopped).callers).toMatchObject([{ address: localAddress, outlasted: true }]);
    },
  );

  slowTest('lasts while a request lies unread, which a drain would reset', async ({ scene, expect }) => {
    const app = scene.newProvider();
    const overloaded = createServer({ pauseOnConnect: true }, (socket) =>
      scene.defer(() => socket.destroy()),
    );
    await listen(overloaded, app.ip, app.port);
    scene.defer(() => overloaded.close());
    await app.register();
    const sidecar = await scene.sidecar(app, withBudget(6000));
    const localAddress = loopbackAlias();
    const caller = connect({ host: app.ip, port: app.port, localAddress }).on('error', () => {});
    caller.write('GET / HTTP/1.1\r\nhost: app\r\n\r\n');

    const report = await scene.hook(sidecar);

    expect(report).toMatchObject({ outcome: 'deadline', callers: [{ address: localAddress }] });
  });

  test('ends at the deadline when callers keep the last instance', async ({ scene, expect }) => {
    const pod = await scene.pod({ ...withBudget(6000), quiet: '3s' }, { alone: true });
    const caller = new Caller(loopbackAlias());
    caller.update([pod.app]);
    const load = scene.load(() => caller.call());
    const lastInstanceOf = [expect.stringContaining(scene.service.service)];

    expect(await pod.sidecar.plan()).toMatchObject({ lastInstanceOf });
    const report = await scene.hook(pod.sidecar);

    expect((await load.stop()).failures).toEqual([]);
    expect(report).toMatchObject({ outcome: 'deadline', lastInstanceOf, callers: [{ address: caller.ip }] });
    expectHeld(expect, report, 5500);
  });

  slowTest.runIf(hasUdpPush)(
    'outlasts the poll of a 1.x client that missed its push',
    async ({ scene, expect }) => {
      const pod = await scene.pod();
      const { caller, losses } = await scene.traffic(pod.app, { protocol: 'heartbeat', dropPushes: true });

      const report = await scene.stopApp(pod);

      expect(await losses()).toEqual([]);
      expect(callerAt(report, caller.ip)).toMatchObject({ holdMs: 12_000 });
      expectHeld(expect, report, 12_000);
    },
  );

  test('assumes a caller when ss is missing', async ({ scene, expect }) => {
    const pod = await scene.pod(LONG_CACHE, { env: { PATH: await scene.folder() } });
    const { losses } = await scene.traffic(pod.app);

    const report = await scene.stopApp(pod);

    expect(await losses()).toEqual([]);
    expect(report.outcome).toBe('clean');
    expect(callerAt(report, 'unknown')).toMatchObject({
      source: 'assumed',
      reason: expect.stringMatching(/\bss\b/),
    });
    expectHeld(expect, report, POLLER_HOLD_MS);
  });

  test.runIf(hasGrpc && line !== 'r-nacos')('follows what each subscriber is', async ({ scene, expect }) => {
    const web = await scene.provider();
    const rpc = await scene.provider({ ip: web.ip, service: `providers:${unique('shop.Orders')}::` });
    const sidecar = await scene.sidecar(web, { 'caller-cache': undefined, 'app-port': undefined });
    const java = await scene.caller();
    const go = await scene.caller({ agent: 'Nacos-Go-Client:v2.3.5' });
    const dubbo = await scene.caller({ of: rpc.instance });

    const plan = await sidecar.plan();

    expect(plan).toMatchObject({ fits: true, budgetMs: 60_000 });
    expect(plan.callers).toMatchObject([
      { address: java.ip, source: 'default', holdMs: 36_000, advice: expect.any(String) },
      { address: go.ip, source: 'sdk', holdMs: 11_000 },
      { address: dubbo.ip, source: 'dubbo', holdMs: 6000 },
    ]);
  });
});

describe.concurrent('a rare caller that does not subscribe and is silent during the hook', () => {
  test('is waited for after its connection has closed', async ({ scene, expect }) => {
    const pod = await scene.pod(LONG_CACHE);
    const localAddress = loopbackAlias();
    await sendOk(pod.app.url, { localAddress });

    const report = await scene.hook(pod.sidecar);

    expect(report.callers).toMatchObject([{ address: localAddress, holdMs: POLLER_HOLD_MS }]);
    expectHeld(expect, report, POLLER_HOLD_MS);
  });

  slowTest('is waited for when it calls from the address of the node', async ({ scene, expect }) => {
    const pod = await scene.pod(LONG_CACHE);
    const caller = new Caller(scene.node);
    scene.defer(() => caller.close());
    caller.update([pod.app]);
    await caller.call();

    const report = await scene.hook(pod.sidecar);

    expect(report.callers).toMatchObject([{ address: scene.node, holdMs: POLLER_HOLD_MS }]);
    expectHeld(expect, report, POLLER_HOLD_MS);
  });

  slowTest('is waited for when it shares the address of the app', async ({ scene, expect }) => {
    const pod = await scene.pod({ ...LONG_CACHE, 'host-ip': undefined });
    await sendOk(pod.app.url, { localAddress: pod.app.ip });

    const report = await pod.sidecar.hook();

    expect(report.callers).toMatchObject([{ address: pod.app.ip }]);
    expectHeld(expect, report, POLLER_HOLD_MS);
  });
});

describe.concurrent('callers', () => {
  test('are not probes, ignored peers, the pod itself, or subscribers of a like name', async ({
    scene,
    expect,
  }) => {
    const scraper = loopbackAlias();
    const pod = await scene.pod({ 'ignore-peers': scraper.replace(/\d+$/, '0/24') });
    const alike = await scene.provider({ service: `${scene.service.service}-admin` });
    await Promise.all([scene.caller({ ip: pod.app.ip }), scene.caller({ of: alike.instance })]);
    scene.load(() => sendOk(`${pod.app.url}/health`, { localAddress: scene.node }), 0.5);
    scene.load(() => sendOk(`${pod.app.url}/metrics`, { localAddress: scraper }), 5);

    expect(await scene.hook(pod.sidecar)).toMatchObject({ outcome: 'clean', callers: [] });
  });

  slowTest('include a subscriber that --ignore-peers names', async ({ scene, expect }) => {
    const ip = loopbackAlias();
    const pod = await scene.pod({ 'ignore-peers': ip });
    const { losses } = await scene.traffic(pod.app, { ip });

    const report = await scene.stopApp(pod);

    expect(report.callers).toMatchObject([{ address: ip, holdMs: HOLD_MS }]);
    expect(await losses()).toEqual([]);
  });
});
