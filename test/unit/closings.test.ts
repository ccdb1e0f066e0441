import { spawnSync } from 'node:child_process';
import { Agent, createServer } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { systemClock } from '../../src/clock.ts';
import { Outgoing } from '../../src/traffic/outgoing.ts';
import { ProbeSources } from '../../src/traffic/probe-sources.ts';
import { SocketTraffic } from '../../src/traffic/traffic.ts';
import { send } from '../../lab/http.ts';
import { loopbackAlias } from '../../lab/loopback.ts';
import { freePort, listen } from '../../lab/ports.ts';
import { until } from '../../lab/wait.ts';

const hasSs = spawnSync('ss', ['-V']).status === 0;

function watchTraffic(app, port) {
  const policy = { addresses: [app], appPorts: [port], isShared: false };
  const traffic = new SocketTraffic({
    policy,
    sources: new ProbeSources(policy, [], []),
    ignorePeers: [],
    outgoing: new Outgoing(
      () => [],
      () => 0,
    ),
    ownPort: () => 0,
    clock: systemClock,
    log: console,
  });
  onTestFinished(() => traffic.stop());
  traffic.start();
  return traffic;
}

test.runIf(hasSs).for(['on its address', 'dual-stack'])(
  'in a flood to an app %s, a new caller is still heard, and the muted one again after a sample',
  { timeout: 60_000 },
  async (kind) => {
    const [app, busy, rare] = [loopbackAlias(), loopbackAlias(), loopbackAlias()];
    const server = createServer((_request, response) => response.end());
    await listen(server, kind === 'dual-stack' ? `::ffff:${app}` : app);
    const { port } = server.address();
    onTestFinished(() => void server.close());
    const traffic = watchTraffic(app, port);

    const call = (localAddress) => send(`http://${app}:${port}`, { localAddress, agent: false });
    const lastSentBy = (address) =>
      traffic
        .peers()
        .find((peer) => peer.address === address)
        ?.sentAt.get(port);
    const isHeard = (address, since) => call(address).then(() => lastSentBy(address) > since);

    await until('the flood to be muted', async () => {
      await Promise.all(Array.from({ length: 150 }, () => call(busy)));
      await traffic.keepUp();
      return traffic.exactSince === Infinity;
    });
    await until('the busy caller to go unheard while a new one is heard', async () => {
      const since = systemClock.now();
      await call(busy);
      await until('the new caller', () => isHeard(rare, since));
      return lastSentBy(busy) < since;
    });

    await traffic.sample();
    expect(traffic.exactSince).toBeLessThan(Infinity);
    await until('the busy caller', () => isHeard(busy, traffic.exactSince));
    expect(traffic.doubt).toBeUndefined();
  },
);

test.runIf(hasSs).for([
  ['a call to an app that listens there shows a caller', true],
  ["a call that only has the app's port number as its source shows none", false],
])('on 127.0.0.1, %s', async ([, isCallToApp]) => {
  const [server, peer] = [createServer((_request, response) => response.end()), loopbackAlias()];
  const serverPort = await listen(server, isCallToApp ? '127.0.0.1' : peer);
  const port = isCallToApp ? serverPort : await freePort();
  const agent = new Agent({ keepAlive: true, ...(!isCallToApp && { localPort: port }) });
  onTestFinished(() => (agent.destroy(), void server.close()));
  const traffic = watchTraffic(loopbackAlias(), port);

  const [from, to] = isCallToApp ? [peer, '127.0.0.1'] : ['127.0.0.1', peer];
  await send(`http://${to}:${serverPort}`, { localAddress: from, agent });
  await traffic.sample();

  expect(traffic.peers().some(({ address }) => address === peer)).toBe(isCallToApp);
});
