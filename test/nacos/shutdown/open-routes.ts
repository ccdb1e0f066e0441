import { connect } from 'node:net';
import { describe } from 'vitest';
import { loopbackAlias } from '../../../lab/loopback.ts';
import type { Sidecar } from '../../../lab/sidecar.ts';
import { expectInService } from '../../../lab/scene/checks.ts';
import { slowTest, test } from './fixtures.ts';

/** Sends the start of a request, and resolves with the answer once the sidecar has hung up. */
function sendUnfinished(sidecar: Sidecar, start: string, localAddress = loopbackAlias()): Promise<string> {
  return new Promise((resolve) => {
    let answer = '';
    const socket = connect({ host: new URL(sidecar.url).hostname, port: sidecar.port, localAddress });
    socket.on('data', (chunk) => (answer += chunk.toString()));
    socket.on('error', () => {}).on('close', () => resolve(answer));
    socket.write(start);
  });
}

const ackWithLength = (length: number) =>
  `POST /ack HTTP/1.1\r\nhost: pod\r\ncontent-length: ${length}\r\n\r\n{`;

describe.concurrent('the open routes', () => {
  test('refuse malformed and oversized requests', async ({ scene, expect }) => {
    const { app, sidecar } = await scene.pod();
    const post = async (body, headers = {}) =>
      (await sidecar.send('/ack', { method: 'POST', body, headers })).status;

    for (const body of ['', '{', 'null', '[]', '{"service":"a"}', '{"service":1,"ip":2,"port":"x"}']) {
      expect(await post(body), body).toBe(400);
    }
    expect(await post('x'.repeat(20_000), { 'transfer-encoding': 'chunked' })).toBe(413);
    expect(await sendUnfinished(sidecar, ackWithLength(1e9))).toMatch(/^HTTP\/1.1 413/);
    expect((await sidecar.send('/healthz', { headers: { cookie: 'x'.repeat(20_000) } })).status).toBe(431);
    expect(
      await sendUnfinished(sidecar, 'GET //[ HTTP/1.1\r\nhost: pod\r\nconnection: close\r\n\r\n'),
    ).toMatch(/^HTTP\/1.1 40[04]/);
    expect((await sidecar.send('/prestop', { method: 'HEAD' })).status).toBeGreaterThanOrEqual(400);

    expect(await sidecar.json('/state')).toEqual({ state: 'serving', admitted: true });
    await expectInService(expect, app);
  });

  test('hang up on requests that stall', async ({ scene, expect }) => {
    const { sidecar } = await scene.pod();
    const starts = ['', 'GET /healthz HTTP/1.1\r\nhost', ackWithLength(100)];

    const answers = await Promise.all(starts.map((start) => sendUnfinished(sidecar, start)));

    for (const answer of answers) expect(answer).toMatch(/^(HTTP\/1.1 4\d\d|$)/);
    expect((await sidecar.send('/healthz')).status).toBe(200);
  });

  slowTest(
    'let a hook through a flood, which reaches neither Nacos nor the log',
    async ({ scene, expect }) => {
      const proxy = await scene.proxy();
      const pod = await scene.pod({ nacos: proxy.url });
      const { losses } = await scene.traffic(pod.app);
      const localAddress = loopbackAlias();
      const routes = ['/metrics', '/ready', '/caller', '/state', '/prestop', '/plan', '/nothing'];
      for (let count = 0; count < 600; count++)
        void sendUnfinished(pod.sidecar, ackWithLength(100), localAddress);
      const flood = scene.load(
        (index) => pod.sidecar.send(routes[index % routes.length], { localAddress }),
        200,
      );

      const report = await scene.stopApp(pod);

      expect(report.outcome).toBe('clean');
      expect(await losses()).toEqual([]);
      expect(proxy.seen.length).toBeLessThan(flood.sent / routes.length + 50);
      expect(pod.sidecar.logs.length).toBeLessThan(30);
    },
  );
});
