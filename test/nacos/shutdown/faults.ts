import { setTimeout as sleep } from 'node:timers/promises';
import { describe } from 'vitest';
import { freePort } from '../../../lab/ports.ts';
import { isLogin, isWrite } from '../../../lab/proxy.ts';
import { until } from '../../../lab/wait.ts';
import { nacos } from '../server.ts';
import {
  callerAt,
  expectAddressFreed,
  expectHeld,
  expectInService,
  metricsOf,
} from '../../../lab/scene/checks.ts';
import { FAULTS, noRaftLeader } from './bad-answers.ts';
import { HOLD_MS, slowTest, slowUnless, test } from './fixtures.ts';
import { withBudget } from '../../../lab/scene/scene.ts';

describe.concurrent('when Nacos gives', () => {
  for (const [name, fault] of Object.entries(FAULTS)) {
    slowUnless(name === '500')(
      `${name} to the first read and the first write, no request is lost`,
      async ({ scene, expect }) => {
        const proxy = await scene.proxy();
        const pod = await scene.pod({ nacos: proxy.url });
        const { losses } = await scene.traffic(pod.app);
        const spared = new Set(['read', 'write']);
        proxy.fault = (response, request) =>
          spared.delete(isWrite(request) ? 'write' : 'read') && fault(response, request);

        const report = await scene.stopApp(pod);

        expect(proxy.faultCount).toBe(2);
        expect(await losses()).toEqual([]);
        expect(report.outcome).toBe('clean');
        expectHeld(expect, report, HOLD_MS);
        await expectAddressFreed(expect, pod);
      },
    );

    slowUnless(name === '500')(
      `${name} to every call, the hook is held and says so`,
      async ({ scene, expect }) => {
        const proxy = await scene.proxy();
        const { app, sidecar } = await scene.pod({ nacos: proxy.url, ...withBudget(4000) });
        const { losses } = await scene.traffic(app);
        proxy.fault = fault;

        const report = await scene.hook(sidecar);

        expect(report.outcome).toBe('unconfirmed');
        expect(report.warnings).not.toEqual([]);
        expectHeld(expect, report, 3500);
        // Callers still route to the app, so it is not stopped here: that would lose their requests.
        expect(await losses()).toEqual([]);
        await expectInService(expect, app);
      },
    );
  }
});

describe.concurrent('the hook', () => {
  test('is held when Nacos has been down since start-up', async ({ scene, expect }) => {
    const app = await scene.provider();
    const sidecar = await scene.startSidecar(app, {
      nacos: `127.0.0.1:${await freePort()}`,
      ...withBudget(4000),
    });

    expect((await sidecar.plan()).nacos.access).toBe('unreachable');
    expect(await sidecar.send('/ready')).toMatchObject({
      status: 503,
      body: expect.stringContaining('Nacos'),
    });
    const report = await scene.hook(sidecar);

    expect(report.outcome).toBe('unconfirmed');
    expectHeld(expect, report, 3500);
    const errors = Object.entries(await metricsOf(sidecar)).filter(([name]) => name.includes('errors_total'));
    expect(errors.some(([, count]) => count > 0)).toBe(true);
    await expectInService(expect, app);
  });

  slowTest('loses no request when Nacos is slow', async ({ scene, expect }) => {
    const proxy = await scene.proxy();
    const pod = await scene.pod({ nacos: proxy.url });
    const { losses } = await scene.traffic(pod.app);
    proxy.fault = () => sleep(600, false);

    const report = await scene.stopApp(pod);
    proxy.fault = undefined;

    expect(report.outcome).toBe('clean');
    expect(await losses()).toEqual([]);
    await expectAddressFreed(expect, pod);
  });

  test('loses no request when the first of two servers is down', async ({ scene, expect }) => {
    const pod = await scene.pod({ nacos: `127.0.0.1:${await freePort()},${nacos.url}` });
    const { losses } = await scene.traffic(pod.app);

    const report = await scene.stopApp(pod);

    expect(report.outcome).toBe('clean');
    expect(await losses()).toEqual([]);
    await expectAddressFreed(expect, pod);
  });

  test.runIf(nacos.username)('loses no request when the token has expired', async ({ scene, expect }) => {
    const proxy = await scene.proxy();
    const pod = await scene.pod({ nacos: proxy.url });
    const { losses } = await scene.traffic(pod.app);
    // A real server may issue the same token again, so it counts as expired until the next login.
    const from = proxy.seen.length;
    proxy.fault = (response, { authorization }) =>
      authorization !== undefined &&
      !proxy.seen.slice(from).some(isLogin) &&
      response.writeHead(403).end('token expired!');

    const report = await scene.stopApp(pod);

    expect(proxy.faultCount).toBeGreaterThan(0);
    expect(report.outcome).toBe('clean');
    expect(await losses()).toEqual([]);
    await expectAddressFreed(expect, pod);
  });

  test('assumes a caller when the subscribers cannot be read', async ({ scene, expect }) => {
    const proxy = await scene.proxy();
    const pod = await scene.pod({ nacos: proxy.url, 'caller-cache': '2s' });
    proxy.fault = (response, request) =>
      request.path.includes('/subscribers') && FAULTS['503'](response, request);
    const caller = await scene.caller({ cacheMs: 2000 });

    const report = await scene.hook(pod.sidecar);

    expect(caller.routesTo(pod.app)).toBe(false);
    expect(callerAt(report, 'unknown')).toMatchObject({ source: 'assumed' });
    expectHeld(expect, report, HOLD_MS + 1000);
  });

  slowTest(
    'assumes a caller when a node is down, whose subscribers go unlisted',
    async ({ scene, expect }) => {
      const proxy = await scene.proxy();
      const members = ['UP', 'DOWN', 'UP'].map((state, index) => ({
        address: `127.0.0.1:${index + 1}`,
        state,
      }));
      proxy.fault = (response, { path }) =>
        path.includes('/core/cluster/') && response.end(JSON.stringify({ code: 0, data: members }));
      const pod = await scene.pod({ nacos: proxy.url, 'caller-cache': '2s' });

      const report = await scene.hook(pod.sidecar);

      expect(report).toMatchObject({
        outcome: 'clean',
        callers: [{ address: 'unknown', source: 'assumed' }],
      });
      expectHeld(expect, report, HOLD_MS + 1000);
    },
  );
});

describe.concurrent('with no Raft leader', () => {
  slowTest('the offline call of the app still saves every request', async ({ scene, expect }) => {
    const proxy = await scene.proxy();
    const app = await scene.provider();
    app.actions['/offline'] = () => app.client.deregister(app.instance);
    const sidecar = await scene.sidecar(app, { nacos: proxy.url, 'offline-url': `${app.url}/offline` });
    const { losses } = await scene.traffic(app);
    proxy.fault = (response, request) => isWrite(request) && noRaftLeader(response, request);

    const report = await scene.stopApp({ app, sidecar });

    expect(await losses()).toEqual([]);
    expectHeld(expect, report, HOLD_MS);
    await expectAddressFreed(expect, { app, sidecar });
  });

  slowTest('a restarted app is restored once there is one again', async ({ scene, expect }) => {
    const proxy = await scene.proxy();
    const pod = await scene.pod({ nacos: proxy.url });
    await scene.hook(pod.sidecar);
    proxy.fault = (response, request) => isWrite(request) && noRaftLeader(response, request);

    await pod.app.drain();
    await pod.app.listen();
    await until('restores to have failed', () => proxy.faultCount >= 3, { timeoutMs: 60_000 });
    proxy.fault = undefined;

    await expectInService(expect, pod.app);
  });

  slowTest(
    'a write that landed though it was answered with 500 is still undone',
    async ({ scene, expect }) => {
      const proxy = await scene.proxy();
      const pod = await scene.pod({ nacos: proxy.url });
      const { losses } = await scene.traffic(pod.app);
      proxy.spoilsWrites = true;

      const report = await scene.stopApp(pod);
      proxy.spoilsWrites = false;

      expect(report.outcome).toBe('clean');
      expect(await losses()).toEqual([]);
      await expectAddressFreed(expect, pod);
    },
  );
});
