import { describe } from 'vitest';
import { unique } from '../../../lab/unique.ts';
import type { GrpcClient } from '../../../lab/clients/grpc.ts';
import { loopbackAlias } from '../../../lab/loopback.ts';
import { freePort } from '../../../lab/ports.ts';
import { until } from '../../../lab/wait.ts';
import { hasBatches, operator } from '../server.ts';
import { expectInService } from '../../../lab/scene/checks.ts';
import { slowTest, test } from './fixtures.ts';

const hasIpv6 = await freePort('::1').then(Boolean, () => false);

describe.concurrent('with no --service', () => {
  test('every service, port and group at the address is withdrawn', async ({ scene, expect }) => {
    const web = await scene.provider();
    const rpc = await scene.provider({
      ip: web.ip,
      service: `providers:${unique('shop.Orders')}:1.0:`,
      group: 'dubbo',
    });
    const admin = await scene.provider({ ip: web.ip, service: unique('admin'), protocol: 'heartbeat' });
    const alias = { ...web.instance, service: unique('alias') };
    await web.client.register(alias);
    await until('the second name to be listed', () => operator.find(alias));
    const sidecar = await scene.sidecar(web, { 'app-port': undefined });
    const traffic = await Promise.all([scene.traffic(web), scene.traffic(rpc)]);

    const report = await scene.hook(sidecar);
    const rows = await Promise.all([web.listed(), rpc.listed(), admin.listed(), operator.find(alias)]);
    await Promise.all([web.stop(), rpc.stop(), admin.stop()]);

    expect(report).toMatchObject({ outcome: 'clean', registrationCount: 4, callerCount: 2 });
    expect(rows.map((row) => row?.enabled)).toEqual([false, false, false, false]);
    for (const { losses } of traffic) expect(await losses()).toEqual([]);
  });

  test.runIf(hasBatches)(
    'each address of a batch is withdrawn, and freed afterwards',
    async ({ scene, expect }) => {
      const app = await scene.provider();
      const second = scene.newProvider({ ip: app.ip });
      await second.listen();
      await (app.client as GrpcClient).registerBatch([app.instance, second.instance]);
      await until('the batch to be listed', () => second.listed());
      const sidecar = await scene.sidecar(app, { 'app-port': undefined }, { alone: true });

      expect(await scene.hook(sidecar)).toMatchObject({ outcome: 'clean', registrationCount: 2 });
      expect(await operator.view(scene.service)).toEqual([]);

      [app, second].forEach((each) => each.kill());
      await sidecar.terminate();
      await Promise.all([app.start(), second.start()]);
      await Promise.all([expectInService(expect, app), expectInService(expect, second)]);
    },
  );

  test.runIf(hasIpv6)('an IPv6 address is found however it is spelled', async ({ scene, expect }) => {
    const spellings = ['0:0:0:0:0:0:0:1', '[0:0:0:0:0:0:0:1]', '::1'];
    const via = loopbackAlias();
    const app = await scene.provider({ ip: '::1', via });
    const instances = spellings.map((ip) => ({ ...app.instance, ip, service: unique('six') }));
    for (const instance of instances) await app.client.register(instance);
    for (const instance of instances) await until('the instance to be listed', () => operator.find(instance));
    const sidecar = await scene.startSidecar({ ip: via, port: app.port }, { ip: `${via},[0000::0001]` });

    expect(await scene.hook(sidecar)).toMatchObject({ outcome: 'clean', registrationCount: 4 });

    for (const instance of instances) expect(await operator.view(instance)).toEqual([]);
  });

  test('a registration made after start-up is withdrawn', async ({ scene, expect }) => {
    const pod = await scene.pod();
    const later = { ...pod.app.instance, service: unique('later') };
    await pod.app.client.register(later);
    await until('the instance to be listed', () => operator.find(later));

    expect(await scene.hook(pod.sidecar)).toMatchObject({ outcome: 'clean', registrationCount: 2 });

    expect(await operator.view(later)).toEqual([]);
  });

  slowTest('a registration made in mid-hold is withdrawn', async ({ scene, expect }) => {
    const pod = await scene.pod({ 'min-hold': '8s' });
    const later = { ...pod.app.instance, service: unique('later') };

    const hook = scene.hook(pod.sidecar);
    await pod.sidecar.untilState('holding');
    await pod.app.client.register(later);

    expect(await hook).toMatchObject({ outcome: 'clean', registrationCount: 2 });
    expect(await operator.find(later)).toMatchObject({ enabled: false });
  });

  slowTest('an app is found when a proxy hides its address from Nacos', async ({ scene, expect }) => {
    const namespace = unique('team');
    await operator.createNamespace(namespace);
    const pod = await scene.pod({}, { via: loopbackAlias(), namespace });
    const { losses } = await scene.traffic(pod.app);

    expect(await scene.stopApp(pod)).toMatchObject({ outcome: 'clean', registrationCount: 1 });

    expect(await losses()).toEqual([]);
  });
});

describe.concurrent('what belongs to another app', () => {
  test('is left alone at a shared address', async ({ scene, expect }) => {
    const app = await scene.provider();
    const neighbour = await scene.provider({ ip: app.ip, port: app.port + 1 });
    const sidecar = await scene.sidecar(app, { 'host-ip': app.ip }, { alone: true });

    expect(await sidecar.hook()).toMatchObject({ outcome: 'clean', registrationCount: 1 });

    expect(await operator.view(scene.service)).toMatchObject([
      { port: neighbour.port, metadata: { release: 'one' } },
    ]);
  });

  slowTest(
    'is left alone when its address starts alike, or it registers through the pod',
    async ({ scene, expect }) => {
      const subnet = loopbackAlias().replace(/\d+$/, '');
      const app = await scene.provider({ ip: `${subnet}2` });
      const alike = await scene.provider({ ip: `${subnet}21`, port: app.port });
      const proxied = await scene.provider({ via: app.ip, port: app.port });
      const sidecar = await scene.sidecar(app, { 'app-port': undefined }, { alone: true });

      expect(await scene.hook(sidecar)).toMatchObject({ outcome: 'clean', registrationCount: 1 });

      const visible = (await operator.view(scene.service)).map(({ ip }) => ip);
      expect(visible.sort()).toEqual([alike.ip, proxied.ip].sort());
    },
  );

  slowTest('is left alone when --service does not name it', async ({ scene, expect }) => {
    const app = await scene.provider();
    const other = await scene.provider({ ip: app.ip, service: `${scene.service.service}-admin` });
    const sidecar = await scene.sidecar(app, { service: scene.service.service, 'app-port': undefined });

    expect(await scene.hook(sidecar)).toMatchObject({ outcome: 'clean', registrationCount: 1 });

    expect([await app.isVisible(), await other.isVisible()]).toEqual([false, true]);
  });
});
