import { once } from 'node:events';
import { connect } from 'node:net';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { gatewaysIn } from '../../src/server/gateways.ts';
import { createSidecarServer } from '../../src/server/server.ts';
import { Trust } from '../../src/server/trust.ts';
import { listen } from '../../lab/ports.ts';

test('a hook that is slow to begin is served after the time in which a half-sent request is refused', async () => {
  const routes = new Map([
    ['/prestop', { method: 'GET', needsTrust: true, handle: () => ({ status: 200 }) }],
  ]);
  const server = createSidecarServer(routes, new Trust({ nodeAddresses: [], ranges: [] }), console);
  onTestFinished(() => void server.close());
  await listen(server, '127.0.0.1');
  const hook = connect(server.address().port, '127.0.0.1');
  await once(hook, 'connect');

  const slow = connect(server.address().port, '127.0.0.1');
  slow.write('GET /prestop HTTP/1.1\r\n');
  expect(await text(slow)).toMatch(/^HTTP\/1.1 408/);

  hook.write('GET /prestop HTTP/1.1\r\nhost: pod\r\nconnection: close\r\n\r\n');
  expect(await text(hook)).toMatch(/^HTTP\/1.1 200/);
}, 30_000);

test('the default gateways are read from the routing tables', () => {
  const routes = [
    'Iface\tDestination\tGateway \tFlags\tRefCnt\tUse\tMetric\tMask\t\tMTU\tWindow\tIRTT',
    'eth0\t00000000\t0100580A\t0003\t0\t0\t0\t00000000\t0\t0\t0',
    'eth0\t0000600A\t0200580A\t0003\t0\t0\t0\t00FFFFFF\t0\t0\t0',
  ];
  const zero = '0'.repeat(32);
  const ipv6 = [
    `${zero} 00 ${zero} 00 fd00${'0'.repeat(27)}1 00000400`,
    `${zero} 00 ${zero} 00 ${zero} ffffffff`,
  ];
  expect(gatewaysIn(routes.join('\n'), ipv6.join('\n'))).toEqual(['10.88.0.1', 'fd00::1']);
});
