import { describe } from 'vitest';
import { Caller } from '../../../lab/caller.ts';
import { GrpcClient } from '../../../lab/clients/grpc.ts';
import { loopbackAlias } from '../../../lab/loopback.ts';
import { expectInService } from '../../../lab/scene/checks.ts';
import { withBudget, type Scene } from '../../../lab/scene/scene.ts';
import { unique } from '../../../lab/unique.ts';
import { until } from '../../../lab/wait.ts';
import { line, nacos, operator } from '../server.ts';
import { slowTest, slowUnless, test } from './fixtures.ts';

describe.concurrent("what a second client registers at the pod's address is withdrawn", () => {
  for (const when of ['before', 'after']) {
    slowUnless(when === 'after')(`${when} the sidecar first looked`, async ({ scene, expect }) => {
      const app = await scene.provider();
      const startOthers = () =>
        Promise.all([
          scene.provider({ ip: app.ip, service: unique('agent'), via: loopbackAlias() }),
          scene.provider({
            ip: app.ip,
            service: unique('http'),
            via: loopbackAlias(),
            protocol: 'heartbeat',
          }),
        ]);
      const early = when === 'before' ? await startOthers() : undefined;
      const sidecar = await scene.sidecar(app, { 'app-port': undefined });
      const apps = [app, ...(early ?? (await startOthers()))];
      const traffic = await Promise.all(apps.map((each) => scene.traffic(each)));

      const report = await scene.hook(sidecar);
      await Promise.all(apps.map((each) => each.stop()));

      for (const { losses } of traffic) expect(await losses()).toEqual([]);
      expect(report).toMatchObject({ outcome: 'clean', registrationCount: 3 });
    });
  }

  slowTest('in another group of the service that --service names', async ({ scene, expect }) => {
    const pod = await scene.pod({ service: scene.service.service, 'app-port': undefined });
    const other = await scene.provider({ ip: pod.app.ip, group: 'other', via: loopbackAlias() });
    const { losses } = await scene.traffic(other);

    const report = await scene.stopApp(pod);
    await other.stop();

    expect(await losses()).toEqual([]);
    expect(report).toMatchObject({ outcome: 'clean', registrationCount: 2 });
  });
});

describe.runIf(operator.since('2.2')).concurrent('when a gateway blocks the search', () => {
  slowTest("what the pod's own client registered is withdrawn", async ({ scene, expect }) => {
    const proxy = await scene.proxy();
    proxy.fault = (response, { path }) => path.includes('withInstances') && response.writeHead(404).end();
    const pod = await scene.pod({ nacos: proxy.url });
    const { losses } = await scene.traffic(pod.app);

    expect(await scene.stopApp(pod)).toMatchObject({ outcome: 'clean', registrationCount: 1 });

    expect(await losses()).toEqual([]);
  });
});

describe.concurrent('names in the wrong case', () => {
  for (const [name, group, flags] of [
    ['--group', 'DEFAULT_GROUP', () => ({ group: 'default_group' })],
    ['--namespace', 'DEFAULT_GROUP', () => ({ namespace: 'Public' })],
    [
      'all three',
      'ShopFloor',
      (service) => ({ namespace: 'PUBLIC', group: 'shopfloor', service: service.toUpperCase() }),
    ],
  ] as const) {
    slowUnless(name === 'all three')(`find the app: ${name}`, async ({ scene, expect }) => {
      const app = await scene.provider({ group, via: loopbackAlias() });
      const sidecar = await scene.startSidecar(app, flags(scene.service.service));
      const { losses } = await scene.traffic(app);

      const report = await scene.stopApp({ app, sidecar });

      expect(await losses()).toEqual([]);
      expect(report).toMatchObject({ outcome: 'clean', registrationCount: 1 });
    });
  }
});

// Later servers refuse to register this much.
describe.runIf(line === '1.4').concurrent('an app with long metadata', () => {
  for (const [name, text] of [
    ['8 KB of ASCII', 'a=b&c+d%20 "e",'.repeat(550)],
    ['Chinese', '订单服务'.repeat(700)],
  ]) {
    test(`is withdrawn and keeps it: ${name}`, async ({ scene, expect }) => {
      const pod = await scene.pod(withBudget(20_000), { metadata: { text } });
      const { losses } = await scene.traffic(pod.app);

      const report = await scene.hook(pod.sidecar);
      await pod.app.drain();

      expect(await losses()).toEqual([]);
      expect(report.outcome).toBe('clean');
      await pod.app.listen();
      await expectInService(expect, pod.app);
    });
  }
});

/** No HTTP call shows this namespace, so only a subscriber can tell what is in it. */
async function serviceInEmptyNamespace(scene: Scene) {
  scene.service = { ...scene.service, namespace: '' };
  const [app, sibling] = [scene.newProvider(), scene.newProvider()];
  for (const each of [app, sibling]) {
    await each.listen();
    each.client = await GrpcClient.connect(nacos, { localAddress: each.ip });
    await each.client.register(each.instance);
  }
  const caller = new Caller(loopbackAlias(), 500);
  const client = await GrpcClient.connect(nacos, { localAddress: caller.ip });
  scene.defer(() => [client.close(), caller.close()]);
  await client.subscribe(scene.service, caller.update);
  await until('the caller to know both', () => caller.routesTo(app) && caller.routesTo(sibling));
  return { app, caller };
}

describe.runIf(operator.since('2.2')).concurrent('an app in the namespace ""', () => {
  test('is held until it has taken itself out, and its callers have let go', async ({ scene, expect }) => {
    const { app, caller } = await serviceInEmptyNamespace(scene);
    app.actions['/out'] = () => void setTimeout(() => void app.client.deregister(app.instance), 4000);
    const sidecar = await scene.sidecar(app, { 'offline-url': `${app.url}/out` }, { alone: true });

    const report = await scene.hook(sidecar);
    app.kill();

    const calls = await Promise.allSettled([caller.call(), caller.call()]);
    expect(calls.filter(({ status }) => status === 'rejected')).toEqual([]);
    expect(report).toMatchObject({ outcome: 'clean', registrationCount: 1 });
  });

  slowTest('is not called clean while it is listed, and the fix is named', async ({ scene, expect }) => {
    const { app, caller } = await serviceInEmptyNamespace(scene);
    const sidecar = await scene.startSidecar(app, { namespace: 'public', ...withBudget(5000) });
    const fix = /namespace .*public.*--offline-url/;
    await expect.poll(() => sidecar.child.output).toMatch(fix);
    expect(JSON.stringify(await sidecar.plan())).toMatch(fix);

    const report = await scene.hook(sidecar);

    expect(caller.routesTo(app)).toBe(true);
    expect(report.outcome).toBe('unconfirmed');
    expect(report.warnings.join()).toMatch(fix);
  });
});
