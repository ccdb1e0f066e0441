import { connect, createServer } from 'node:net';
import { describe } from 'vitest';
import { loopbackAlias } from '../../../lab/loopback.ts';
import { listen } from '../../../lab/ports.ts';
import { expectHeld } from '../../../lab/scene/checks.ts';
import { withBudget } from '../../../lab/scene/scene.ts';
import { runCommand } from '../../../lab/sidecar.ts';
import { until } from '../../../lab/wait.ts';
import { hasUdpPush, nacos } from '../server.ts';
import { slowTest, test } from './fixtures.ts';

const UPGRADE = 'GET /ws HTTP/1.1\r\nhost: app\r\nconnection: upgrade\r\nupgrade: websocket\r\n\r\n';
const PING_FRAME = Buffer.from([0x89, 0x80, 1, 2, 3, 4]);

describe.concurrent('the grace period that serve recommends', () => {
  slowTest('fits the slowest caller with --caller-cache 10s', async ({ scene, expect }) => {
    const ip = loopbackAlias();
    const tooShort = { 'caller-cache': '10s', 'grace-period': '30s' };
    const flags = { nacos: nacos.url, ip, 'host-ip': scene.node, listen: `${ip}:0`, ...tooShort };
    const { output } = await runCommand('serve', flags);
    const recommended = /to (\d+s)/.exec(output)?.[1];
    const pod = await scene.pod({ ...tooShort, 'grace-period': recommended });
    const slowest = hasUdpPush ? ({ protocol: 'heartbeat', dropPushes: true } as const) : {};
    const { losses } = await scene.traffic(pod.app, { cacheMs: 9500, ...slowest });

    const report = await scene.stopApp(pod);

    expect(await losses()).toEqual([]);
    expect(report.outcome).toBe('clean');
  });
});

describe.concurrent('a shutdown that withdraws nothing', () => {
  test('is not clean, and names the settings to check', async ({ scene, expect }) => {
    const app = await scene.provider();
    const sidecar = await scene.startSidecar(app, { group: 'payments' });
    const answer = { outcome: 'unconfirmed', warnings: [expect.stringContaining('--group')] };

    expect(await sidecar.plan()).toMatchObject(answer);
    const report = await scene.hook(sidecar);

    expect(report).toMatchObject(answer);
    expectHeld(expect, report, 2000);
    expect(await app.isVisible()).toBe(true);
  });
});

describe.concurrent('plan forecasts the deadline', () => {
  for (const [gapMs, earlierPings] of [
    [1000, 0],
    [3000, 10],
  ]) {
    slowTest(`for a WebSocket that pings every ${gapMs / 1000} s`, async ({ scene, expect }) => {
      const app = scene.newProvider();
      let received = 0;
      const server = createServer((socket) => socket.on('data', () => received++).on('error', () => {}));
      await listen(server, app.ip, app.port);
      scene.defer(() => server.close());
      await app.register();
      const sidecar = await scene.sidecar(app, { ...withBudget(14_000), 'caller-cache': '7s' });
      const localAddress = loopbackAlias();
      const socket = connect({ host: app.ip, port: app.port, localAddress, noDelay: true }).on(
        'error',
        () => {},
      );
      scene.defer(() => socket.destroy());
      for (const [index, data] of [UPGRADE, ...Array(earlierPings).fill(PING_FRAME)].entries()) {
        socket.write(data);
        await until('the app to read it', () => received > index, { intervalMs: 5 });
      }
      socket.write(PING_FRAME);
      const pinging = setInterval(() => socket.write(PING_FRAME), gapMs);
      scene.defer(() => clearInterval(pinging));

      const plan = await sidecar.plan();
      const report = await scene.hook(sidecar);

      expect([plan.outcome, report.outcome]).toEqual(['deadline', 'deadline']);
      expect(plan.callers).toMatchObject([
        { address: localAddress, reason: expect.stringContaining('pings') },
      ]);
    });
  }
});
