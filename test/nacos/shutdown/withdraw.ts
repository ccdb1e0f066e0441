import { describe } from 'vitest';
import { unique } from '../../../lab/unique.ts';
import { isWrite } from '../../../lab/proxy.ts';
import { MARKER } from '../../../lab/sidecar.ts';
import { until } from '../../../lab/wait.ts';
import { hasGrpc, line, operator } from '../server.ts';
import {
  callerAt,
  expectAddressFreed,
  expectHeld,
  expectInService,
  untilWithdrawn,
} from '../../../lab/scene/checks.ts';
import { HOLD_MS, slowTest, slowUnless, test } from './fixtures.ts';

describe.concurrent('stopping one of two providers', () => {
  const kinds = [
    { kind: 'over gRPC', options: { protocol: 'grpc' }, supported: hasGrpc },
    { kind: 'by heartbeat', options: { protocol: 'heartbeat' }, supported: true },
    { kind: 'as persistent', options: { protocol: 'heartbeat', ephemeral: false }, supported: true },
  ] as const;

  for (const { kind, options, supported } of kinds) {
    test.runIf(supported)(`loses no request when it is registered ${kind}`, async ({ scene, expect }) => {
      const pod = await scene.pod({}, options);
      const { caller, sibling, losses } = await scene.traffic(pod.app);

      const report = await scene.hook(pod.sidecar);
      const withdrawn = await pod.app.listed();
      await pod.app.stop();

      expect(await losses()).toEqual([]);
      expect(report).toMatchObject({ outcome: 'clean', registrationCount: 1, lastInstanceOf: [] });
      expect(callerAt(report, caller.ip)).toMatchObject({ source: 'setting', holdMs: HOLD_MS });
      expectHeld(expect, report, HOLD_MS);
      expect(withdrawn).toMatchObject({ enabled: false, weight: 3, metadata: { release: 'one' } });
      expect(withdrawn.metadata).toHaveProperty([MARKER]);
      await expectInService(expect, sibling);
      await expectAddressFreed(expect, pod);
    });
  }

  test('loses requests with a DELETE in place of the sidecar', async ({ scene, expect }) => {
    const app = await scene.provider();
    const { losses } = await scene.traffic(app, { cacheMs: 35_000 });

    await operator.delete(app.instance);
    await app.stop();

    expect((await losses()).length).toBeGreaterThan(0);
  });

  slowTest('loses no request in another namespace, group and cluster', async ({ scene, expect }) => {
    const place = { namespace: unique('team'), group: 'pay.ments', cluster: 'east-1' };
    await operator.createNamespace(place.namespace);
    scene.service = { ...scene.service, namespace: place.namespace, group: place.group };
    const pod = await scene.pod({}, place);
    const { losses } = await scene.traffic(pod.app);

    expect((await pod.sidecar.plan()).registrations).toMatchObject([place]);
    expect(await scene.stopApp(pod)).toMatchObject({ outcome: 'clean', registrationCount: 1 });

    expect(await losses()).toEqual([]);
    await expectAddressFreed(expect, pod);
  });

  slowTest('keeps metadata that is large or needs escaping', async ({ scene, expect }) => {
    const metadata = { 'a&b=c': '50% "+" 上海', methods: 'get,'.repeat(230) };
    const pod = await scene.pod({}, { metadata });

    expect((await scene.hook(pod.sidecar)).outcome).toBe('clean');

    expect(await pod.app.listed()).toMatchObject({ enabled: false, metadata });
  });
});

describe.concurrent('the withdrawal', () => {
  test('is not believed until the view shows it', async ({ scene, expect }) => {
    const proxy = await scene.proxy();
    const pod = await scene.pod({ nacos: proxy.url });
    const { losses } = await scene.traffic(pod.app);
    const ok = line === '3' ? '{"code":0,"message":"success","data":"ok"}' : 'ok';
    proxy.fault = (response, request) => isWrite(request) && proxy.faultCount < 2 && response.end(ok);

    const report = await scene.stopApp(pod);

    expect(proxy.faultCount).toBe(2);
    expect(report.outcome).toBe('clean');
    expect(await losses()).toEqual([]);
  });

  const comebacks = {
    'is enabled again': (app) => operator.enable(app.instance),
    'registers again': (app) => app.client.register(app.instance),
    'reconnects and registers again': (app) => app.register(),
  };
  for (const [what, comeBack] of Object.entries(comebacks)) {
    slowUnless(what === 'registers again')(
      `is kept up when the instance ${what} in mid-hold`,
      async ({ scene, expect }) => {
        const pod = await scene.pod({ 'caller-cache': '3s' });
        const { losses } = await scene.traffic(pod.app);

        const hook = scene.hook(pod.sidecar);
        await pod.sidecar.untilState('holding');
        await comeBack(pod.app);
        const report = await hook;
        const visibleAtRelease = await pod.app.isVisible();
        await pod.app.stop();

        expect(report.outcome).toBe('clean');
        expect(visibleAtRelease).toBe(false);
        expect(await losses()).toEqual([]);
        await expectAddressFreed(expect, pod);
      },
    );
  }

  slowTest('starts the holds again when the instance reappears', async ({ scene, expect }) => {
    const pod = await scene.pod({ 'caller-cache': '4s' });
    await scene.caller();

    const hook = scene.hook(pod.sidecar);
    await pod.sidecar.untilState('holding');
    await operator.enable(pod.app.instance);
    const enabledAt = performance.now();

    expect((await hook).outcome).toBe('clean');
    expect(performance.now() - enabledAt).toBeGreaterThan(HOLD_MS + 3000);
    expect(await pod.app.isVisible()).toBe(false);
  });

  slowTest('goes on after the release, for as long as the app listens', async ({ scene, expect }) => {
    const pod = await scene.pod();
    await scene.hook(pod.sidecar);

    await operator.enable(pod.app.instance);
    await scene.catchUp();

    await expect.poll(() => pod.app.isVisible()).toBe(false);
  });

  test('leaves no trace of an app that dies in mid-hold', async ({ scene, expect }) => {
    const pod = await scene.pod({ 'caller-cache': '3s' });
    const { caller, losses } = await scene.traffic(pod.app);

    const hook = scene.hook(pod.sidecar);
    await until('the caller to let go', () => !caller.routesTo(pod.app));
    await pod.app.drain();
    pod.app.kill();

    expect((await hook).outcome).toBe('clean');
    expect(await losses()).toEqual([]);
    // Nacos 1.4.1 takes half a minute to drop a dead instance, and now and then much longer.
    if (line === '1.4') await operator.delete(pod.app.instance);
    await expectAddressFreed(expect, pod);
  });

  test('writes nothing for an instance that has already left', async ({ scene, expect }) => {
    const proxy = await scene.proxy();
    const pod = await scene.pod({ nacos: proxy.url });
    await pod.app.client.deregister(pod.app.instance);
    await pod.app.untilGone();

    expect((await scene.hook(pod.sidecar)).outcome).toBe('clean');
    await pod.app.drain();

    await expectAddressFreed(expect, pod);
    expect(proxy.seen.filter((request) => isWrite(request) && request.path.includes('enabled='))).toEqual([]);
  });
});

describe.concurrent('--offline-url', () => {
  test('lets the app deregister itself, and its callers are still held', async ({ scene, expect }) => {
    const app = await scene.provider();
    app.actions['/offline'] = () => app.client.deregister(app.instance);
    const sidecar = await scene.sidecar(app, { 'offline-url': `${app.url}/offline` });
    const { losses } = await scene.traffic(app);

    const report = await scene.hook(sidecar);
    expect(await app.listed()).toBeUndefined();
    await app.drain();

    expect(app.received.filter(({ path }) => path === '/offline')).toMatchObject([{ method: 'GET' }]);
    expect(report).toMatchObject({ outcome: 'clean', callerCount: 1 });
    expectHeld(expect, report, HOLD_MS);
    expect(await losses()).toEqual([]);
    await expectAddressFreed(expect, { app, sidecar });
  });

  const letdowns = {
    'answers 200 and does nothing': () => {},
    fails: () => Promise.reject(new Error('no such endpoint')),
    'never answers': () => new Promise(() => {}),
  };
  for (const [what, action] of Object.entries(letdowns)) {
    slowTest(`is backed by a disable when it ${what}`, async ({ scene, expect }) => {
      const app = await scene.provider();
      app.actions['/status'] = action;
      const body = '{"status":"DOWN"}';
      const sidecar = await scene.sidecar(app, { 'offline-url': `${app.url}/status`, 'offline-body': body });
      const { losses } = await scene.traffic(app);

      const hook = scene.hook(sidecar);
      await untilWithdrawn(app);
      const report = await hook;
      app.kill();

      const call = app.received.find(({ path }) => path === '/status');
      expect(call).toMatchObject({
        method: 'POST',
        body,
        contentType: expect.stringContaining('application/json'),
      });
      expect(report.outcome).toBe('clean');
      expect(await losses()).toEqual([]);
    });
  }
});
