import { setTimeout as sleep } from 'node:timers/promises';
import { describe } from 'vitest';
import { sendOk } from '../../../lab/http.ts';
import { callerAt } from '../../../lab/scene/checks.ts';
import { connect, usualProtocol } from '../../../lab/scene/provider.ts';
import {
  COVERS_RARE_CACHE,
  lostInBurst,
  RARE_CACHE_MS,
  startPoller,
} from '../../../lab/scene/rare-callers.ts';
import type { Scene } from '../../../lab/scene/scene.ts';
import { forgetNotes } from '../../../lab/sidecar.ts';
import { until } from '../../../lab/wait.ts';
import { operator } from '../server.ts';
import { slowTest, test } from './fixtures.ts';
import { NO_INET_DIAG, withOddSs } from './odd-ss.ts';

const ISTIO_PROXY = '127.0.0.6';

describe.concurrent('a subscriber that has lost Nacos', () => {
  slowTest('is waited for, though Nacos no longer lists it', async ({ scene, expect }) => {
    const pod = await scene.pod(COVERS_RARE_CACHE);
    await scene.provider();
    const caller = await scene.caller({ cacheMs: 0 });
    await expect.poll(() => pod.sidecar.plan()).toMatchObject({ callers: [{ address: caller.ip }] });
    caller.client.close();
    const isDropped = async () => (await operator.subscribers(scene.service)).length === 0;
    await until('its subscription to end', isDropped, { timeoutMs: 60_000, intervalMs: 300 });

    const stopped = scene.stopApp(pod);
    const lost = stopped.then(() => lostInBurst(caller));
    await sleep(RARE_CACHE_MS);
    const client = await connect(scene.nacos, usualProtocol(operator), { localAddress: caller.ip });
    scene.defer(() => client.close());
    await client.subscribe(scene.service, caller.update);

    expect(await lost).toEqual([]);
    expect(callerAt(await stopped, caller.ip)).toBeDefined();
  });
});

describe.concurrent('a caller that shares the address of the probes', () => {
  for (const [source, probes] of [
    ['the node', false],
    ['127.0.0.1', false],
    ['the node', true],
  ] as const) {
    const title = `is waited for when it sends twice a second from ${source}${probes ? ', with --probes' : ''}`;
    slowTest(title, async ({ scene, expect }) => {
      const app = await scene.provider();
      const env = { PRESTOP_PROBES: probes ? `${app.port}/health@10s` : undefined };
      const sidecar = await scene.sidecar(app, COVERS_RARE_CACHE, { env });
      const localAddress = source === 'the node' ? scene.node : source;
      const gateway = await startPoller(scene);
      if (probes) scene.load(() => sendOk(`${app.url}/health`, { localAddress }), 0.1);
      await scene.provider();
      const load = scene.load(async () => gateway.routesTo(app) && sendOk(app.url, { localAddress }), 2);
      await until('a few requests', () => load.sent > 4);

      const report = await scene.stopApp({ app, sidecar });
      await until('the gateway to let go', () => !gateway.routesTo(app));

      expect((await load.stop()).failures).toEqual([]);
      expect(report).toMatchObject({ outcome: 'clean', callers: [{ address: localAddress }] });
    });
  }

  test('is not assumed when only the probes in --probes come', async ({ scene, expect }) => {
    const app = await scene.provider();
    const paths = ['/live', '/ready/app', '/ready/proxy', '/ready/exporter'];
    const env = { PRESTOP_PROBES: paths.map((path) => `${app.port}${path}@1s`).join() };
    const sidecar = await scene.sidecar(app, {}, { env });
    const probes = paths.map((path) =>
      scene.load(() => sendOk(app.url + path, { localAddress: scene.node }), 1),
    );
    await until('a few rounds of probes', () => probes.every(({ sent }) => sent > 2));

    expect(await scene.hook(sidecar)).toMatchObject({ outcome: 'clean', callers: [] });
    expect(probes.flatMap(({ failures }) => failures)).toEqual([]);
  });
});

describe.concurrent('one app does not speak for the others', () => {
  slowTest("behind a local proxy, by the pod's own --own-cache", async ({ scene, expect }) => {
    const app = await scene.provider();
    await scene.provider();
    // In a pod the sidecar listens on every address, so the proxy's address leads back to it.
    const flags = { ...COVERS_RARE_CACHE, ip: app.ip, 'own-cache': '0s' };
    scene.defer(() => forgetNotes(app.ip));
    const sidecar = await scene.startSidecar({ ip: ISTIO_PROXY, port: app.port }, flags);
    await sidecar.untilReady();
    const caller = await startPoller(scene, { ip: ISTIO_PROXY });
    await lostInBurst(caller);

    const report = await scene.stopApp({ app, sidecar });

    expect(await lostInBurst(caller)).toEqual([]);
    expect(report).toMatchObject({
      outcome: 'clean',
      callers: [{ address: ISTIO_PROXY, source: 'setting' }],
    });
  });

  async function twoAppsAtOneAddress(scene: Scene) {
    const pod = await scene.pod(COVERS_RARE_CACHE);
    await scene.provider();
    const fast = await scene.caller({ cacheMs: 0 });
    return { pod, fast, slow: await scene.caller({ ip: fast.ip, cacheMs: RARE_CACHE_MS }) };
  }

  for (const [place, isHost] of [
    ['host', true],
    ['pod', false],
  ] as const) {
    slowTest(`of its client version in a ${place}, by declaring`, async ({ scene, expect }) => {
      const { pod, fast, slow } = await twoAppsAtOneAddress(scene);
      const flags = {
        'caller-only': true,
        'own-cache': '0s',
        ...(isHost && { 'host-ip': undefined }),
      } as const;
      await scene.startSidecar(fast, flags);

      const report = await scene.stopApp(pod);

      expect(await lostInBurst(slow)).toEqual([]);
      expect(report).toMatchObject({ outcome: 'clean', callers: [{ address: fast.ip, source: 'setting' }] });
    });
  }

  slowTest('of its client version, by acknowledging', async ({ scene, expect }) => {
    const { pod, fast, slow } = await twoAppsAtOneAddress(scene);

    const stopped = scene.stopApp(pod);
    await until('the fast app to let go', () => !fast.routesTo(pod.app), { intervalMs: 5 });
    const body = JSON.stringify({
      ...scene.service,
      group: '',
      namespace: '',
      ip: pod.app.ip,
      port: pod.app.port,
    });
    const { status } = await pod.sidecar.send('/ack', { method: 'POST', body, localAddress: fast.ip });
    const report = await stopped;

    expect(await lostInBurst(slow)).toEqual([]);
    expect(status).toBe(204);
    expect(report).toMatchObject({ outcome: 'clean', callers: [{ address: fast.ip, source: 'setting' }] });
  });
});

describe.concurrent('calls to a port that is only in the metadata are seen', () => {
  for (const [address, key, flags] of [
    ["the pod's own address", 'gRPC_port', {}],
    ['a shared address', 'gRPC.port', { 'host-ip': undefined }],
    ['a key that ends like "report"', 'securePort', {}],
  ] as const) {
    slowTest(`with ${address}`, async ({ scene, expect }) => {
      const startWithSecondPort = async () => {
        const second = scene.newProvider();
        await second.listen();
        return {
          second,
          app: await scene.provider({ ip: second.ip, metadata: { [key]: `${second.port}` } }),
        };
      };
      const [{ app, second }] = await Promise.all([startWithSecondPort(), startWithSecondPort()]);
      const sidecar = await scene.sidecar(app, { ...COVERS_RARE_CACHE, ...flags });
      const caller = await startPoller(scene, {
        reach: ({ ip, metadata }) => ({ ip, port: Number(metadata[key]) }),
      });
      const load = scene.load(() => caller.call());
      await until('a request to reach the app', () => second.received.length > 0);

      const report = await sidecar.hook();
      await Promise.all([second.drain(), app.stop()]);

      expect([...(await lostInBurst(caller)), ...(await load.stop()).failures]).toEqual([]);
      expect(report).toMatchObject({ outcome: 'clean', callers: [{ address: caller.ip }] });
    });
  }
});

describe.concurrent('a kernel without inet_diag', () => {
  test('makes the sidecar assume a caller, and say why', async ({ scene, expect }) => {
    const pod = await scene.pod(COVERS_RARE_CACHE, { env: await withOddSs(scene, NO_INET_DIAG) });
    await scene.provider();
    const caller = await startPoller(scene);
    await lostInBurst(caller);

    const report = await scene.stopApp(pod);

    expect(await lostInBurst(caller)).toEqual([]);
    expect(callerAt(report, 'unknown')).toMatchObject({ reason: expect.stringContaining('inet_diag') });
  });
});
