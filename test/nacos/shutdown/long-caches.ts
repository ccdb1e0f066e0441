import { describe } from 'vitest';
import { callerAt } from '../../../lab/scene/checks.ts';
import { lostInBurst, startPoller } from '../../../lab/scene/rare-callers.ts';
import { unique } from '../../../lab/unique.ts';
import { until } from '../../../lab/wait.ts';
import { slowTest } from './fixtures.ts';

const STOCK = { 'caller-cache': undefined };
const SPRING_CACHE_MS = 34_000;

describe.concurrent('the 35 s of a stock Spring caller are waited for', () => {
  slowTest('when it subscribes through Dubbo and also calls the HTTP port', async ({ scene, expect }) => {
    const [app] = await Promise.all([scene.provider(), scene.provider()]);
    const rpc = await scene.provider({ ip: app.ip, service: `providers:${unique('shop.Orders')}::` });
    const sidecar = await scene.sidecar(app, { ...STOCK, 'app-port': undefined });
    const dubbo = await scene.caller({ of: rpc.instance });
    const http = await startPoller(scene, { ip: dubbo.ip, cacheMs: SPRING_CACHE_MS });
    await Promise.all([lostInBurst(dubbo), lostInBurst(http)]);

    const report = await scene.stopApp({ app, sidecar });

    expect(await lostInBurst(http)).toEqual([]);
    expect(report).toMatchObject({ outcome: 'clean', callers: [{ address: dubbo.ip, source: 'default' }] });
  });

  for (const protocol of ['rest', 'tri']) {
    slowTest(`when it calls a Dubbo ${protocol} provider`, async ({ scene, expect }) => {
      const startProvider = async () => {
        const app = scene.newProvider();
        await app.start({ metadata: { 'dubbo.endpoints': JSON.stringify([{ port: app.port, protocol }]) } });
        return app;
      };
      const [app] = await Promise.all([startProvider(), startProvider()]);
      const sidecar = await scene.sidecar(app, STOCK);
      const feign = await scene.caller({ cacheMs: SPRING_CACHE_MS });

      const report = await scene.stopApp({ app, sidecar });

      expect(await lostInBurst(feign)).toEqual([]);
      expect(report).toMatchObject({ outcome: 'clean', callers: [{ address: feign.ip, source: 'default' }] });
    });
  }
});

describe.concurrent('a caller whose cache is longer than its hold', () => {
  slowTest('is waited for when it sends every 1.5 s', async ({ scene, expect }) => {
    const pod = await scene.pod({ 'caller-cache': '8s' });
    await scene.provider();
    const caller = await startPoller(scene, { cacheMs: 18_000 });
    // Every second request goes to the sibling.
    const load = scene.load(() => caller.call(), 2 / 1.5);
    await until('a request to reach the app', () => pod.app.received.length > 0);

    const report = await scene.stopApp(pod);

    expect([...(await lostInBurst(caller)), ...(await load.stop()).failures]).toEqual([]);
    expect(report.outcome).toBe('clean');
    expect(callerAt(report, caller.ip)).toMatchObject({ outlasted: true });
  });
});
