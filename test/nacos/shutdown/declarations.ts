import { createServer, type RequestListener } from 'node:http';
import { describe } from 'vitest';
import { sendOk } from '../../../lab/http.ts';
import { listen } from '../../../lab/ports.ts';
import { until } from '../../../lab/wait.ts';
import { hasGrpc, operator } from '../server.ts';
import { callerAt, expectHeld } from '../../../lab/scene/checks.ts';
import { DELIVERY_MS, slowTest, test } from './fixtures.ts';
import { type Scene } from '../../../lab/scene/scene.ts';

const STOCK = { 'caller-cache': undefined };

/** Whatever listens on the sidecar's port in a caller's pod. */
async function answerAt(scene: Scene, ip: string, listener: RequestListener) {
  const server = createServer(listener);
  await listen(server, ip, scene.sidecarPort);
  const close = () => server.close().closeAllConnections();
  scene.defer(close);
  return close;
}

describe.concurrent('a cache time that the sidecar of a caller declares', () => {
  test('takes the place of the stock 35 s', async ({ scene, expect }) => {
    const pod = await scene.pod(STOCK);
    const { caller, losses } = await scene.traffic(pod.app);
    const theirs = await scene.startSidecar(caller, { 'caller-only': true, 'own-cache': '1s' });
    expect((await theirs.send('/ready')).status).toBe(200);
    expect((await pod.sidecar.send('/caller')).status).toBe(404);

    const report = await scene.stopApp(pod);

    expect(await losses()).toEqual([]);
    expect(report.callers).toMatchObject([
      { address: caller.ip, source: 'declared', holdMs: DELIVERY_MS + 1000 },
    ]);
    expectHeld(expect, report, DELIVERY_MS + 1000);
  });

  slowTest('does not speak for a caller that declares none', async ({ scene, expect }) => {
    const pod = await scene.pod({ 'caller-cache': '4s' });
    const fast = await scene.caller();
    await answerAt(scene, fast.ip, (_request, response) => response.end('{"cacheMs":0}'));
    const { caller: stock, losses } = await scene.traffic(pod.app, { cacheMs: 3500 });

    const report = await scene.stopApp(pod);

    expect(await losses()).toEqual([]);
    expect(report.callers).toMatchObject([
      { address: stock.ip, source: 'setting' },
      { address: fast.ip, source: 'declared' },
    ]);
    expectHeld(expect, report, DELIVERY_MS + 4000);
  });

  slowTest('is ignored when it is odd', async ({ scene, expect }) => {
    const bodies = [
      'ok',
      'null',
      '{"cacheMs":-1}',
      '{"cacheMs":"0"}',
      '{"cacheMs":null}',
      '{"cacheMs":1e999}',
    ];
    const answers: RequestListener[] = [
      ...bodies.map(
        (body): RequestListener =>
          (_request, response) =>
            response.end(body),
      ),
      (_request, response) => response.writeHead(500).end('{"cacheMs":0}'),
      (_request, response) => response.end(`{"cacheMs":0}${' '.repeat(1_000_000)}`),
      (request, response) =>
        request.url === '/moved'
          ? response.end('{"cacheMs":0}')
          : response.writeHead(302, { location: '/moved' }).end(),
      () => {},
    ];
    const pod = await scene.pod();
    const asked = new Set();
    for (const answer of answers) {
      await answerAt(scene, (await scene.caller()).ip, (request, response) => {
        asked.add(answer);
        answer(request, response);
      });
    }

    const report = await scene.hook(pod.sidecar);

    expect(asked.size).toBe(answers.length);
    expect(report.callerCount).toBe(answers.length);
    expect(report.callers.map(({ source }) => source)).toEqual(answers.map(() => 'setting'));
  });

  // Nacos lists a 1.x client for up to 30 s after it has gone.
  test.runIf(hasGrpc)('is kept for a pod that has since been replaced', async ({ scene, expect }) => {
    const pod = await scene.pod(STOCK);
    const caller = await scene.caller();
    let hasDeclared = false;
    const stopAnswering = await answerAt(scene, caller.ip, (_request, response) => {
      response.end('{"cacheMs":500}', () => (hasDeclared = true));
    });
    await sendOk(pod.app.url, { localAddress: caller.ip });
    await until('the caller to be asked', () => hasDeclared, { timeoutMs: 60_000 });
    stopAnswering();
    caller.client.close();
    await until(
      'its subscription to end',
      async () => (await operator.subscribers(scene.service)).length === 0,
    );

    const report = await scene.hook(pod.sidecar);

    expect(report.callers).toMatchObject([{ address: caller.ip, source: 'declared' }]);
  });

  slowTest('is dropped when a new pod at that address declares none', async ({ scene, expect }) => {
    const pod = await scene.pod(STOCK);
    const { caller } = await scene.traffic(pod.app);
    let status = 200;
    await answerAt(scene, caller.ip, (_request, response) =>
      response.writeHead(status).end('{"cacheMs":500}'),
    );
    await expect.poll(() => pod.sidecar.plan()).toMatchObject({ callers: [{ source: 'declared' }] });

    status = 404;

    await expect.poll(() => pod.sidecar.plan()).toMatchObject({ callers: [{ source: 'default' }] });
  });

  slowTest('is reported when the caller outlasts it', async ({ scene, expect }) => {
    const pod = await scene.pod({ 'caller-cache': '4s', quiet: '2s' });
    const { caller, losses } = await scene.traffic(pod.app, { cacheMs: DELIVERY_MS + 2500 });
    await answerAt(scene, caller.ip, (_request, response) => response.end('{"cacheMs":100}'));

    const report = await scene.stopApp(pod);

    expect(await losses()).toEqual([]);
    expect(callerAt(report, caller.ip)).toMatchObject({ source: 'declared', outlasted: true });
  });
});
