import * as fc from 'fast-check';
import { execFileSync } from 'node:child_process';
import { createSocket } from 'node:dgram';
import { createServer } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { text } from 'node:stream/consumers';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { Acknowledger } from '../../src/caller/acknowledge.ts';
import { Caller } from '../../src/caller/index.ts';
import { pickByWeight, Pool } from '../../src/caller/pool.ts';
import { Servers } from '../../src/caller/servers.ts';
import { Subscriptions } from '../../src/caller/subscriptions.ts';
import { withUdpOn } from '../../lab/clients/npm-package.ts';
import { listen } from '../../lab/ports.ts';
import { startStandIn } from '../../lab/standin/server.ts';

const listed = (port: number, fields = {}) => ({
  ip: '127.0.0.1',
  port,
  clusterName: 'DEFAULT',
  weight: 1,
  healthy: true,
  enabled: true,
  ...fields,
});
const portsOf = (instances) => instances.map(({ port }) => port);

describe('a pool', () => {
  test('offers only instances that can take a request, and gives up only those that left', () => {
    const pool = new Pool();
    pool.replace([1, 2, 3, 4, 5].map((port) => listed(port)));
    const next = [
      listed(1),
      listed(2, { healthy: false }),
      listed(3, { weight: 0 }),
      listed(4, { enabled: false }),
    ];
    expect(portsOf(pool.replace(next))).toEqual([4, 5]);
    expect(portsOf(pool.instances())).toEqual([1]);
  });

  test('never offers an instance that it has just given up', async () => {
    const instance = fc.record({
      port: fc.nat(5),
      enabled: fc.boolean(),
      clusterName: fc.constantFrom('a', 'b'),
    });
    const property = fc.property(fc.array(fc.array(instance)), (lists) => {
      const pool = new Pool();
      for (const list of lists) {
        const gone = portsOf(pool.replace(list.map((each) => listed(each.port, each))));
        expect(portsOf(pool.instances()).filter((port) => gone.includes(port))).toEqual([]);
      }
    });
    await fc.assert(property, { seed: 1 });
  });

  test('picks by share of the weight, and brackets an IPv6 host', () => {
    const pool = new Pool();
    pool.replace([listed(1, { weight: 1 }), listed(2, { weight: 3, ip: '::1' })]);
    const picks = [0, 0.24, 0.25, 0.99, 1].map((random) => pickByWeight(pool.instances(), random)?.host);
    expect(picks).toEqual(['127.0.0.1:1', '127.0.0.1:1', '[::1]:2', '[::1]:2', '[::1]:2']);
    expect(pickByWeight([])).toBeUndefined();
  });
});

describe('an acknowledgement', () => {
  const removal = { namespace: 'public', group: 'G', service: '订单"', ip: '127.0.0.1', port: 8080 };

  /** A sidecar that drops the first connection. */
  async function flakySidecar() {
    const bodies: unknown[] = [];
    const server = createServer((request, response) => {
      void text(request).then((body) => {
        if (bodies.push(JSON.parse(body)) === 1) response.destroy();
        else response.writeHead(204).end();
      });
    });
    const acknowledger = new Acknowledger(await listen(server, '127.0.0.1'));
    onTestFinished(async () => {
      await acknowledger.close();
      server.close();
    });
    return { acknowledger, bodies };
  }

  test('is sent again after a failure', async () => {
    const { acknowledger, bodies } = await flakySidecar();
    expect(await acknowledger.send(removal, () => true)).toBe(204);
    expect(bodies).toEqual([removal, removal]);
  });

  test('is not sent again once the instance is back', async () => {
    const { acknowledger, bodies } = await flakySidecar();
    expect(await acknowledger.send(removal, () => bodies.length === 0)).toBeUndefined();
    expect(bodies).toHaveLength(1);
  });

  test('goes only to an IP address, since an instance may register any text', async () => {
    const { acknowledger, bodies } = await flakySidecar();
    expect(await acknowledger.send({ ...removal, ip: 'localhost' }, () => true)).toBeUndefined();
    expect(bodies).toEqual([]);
  });
});

test('a poll that a push overtakes does not bring the removed instance back', async () => {
  const reply = (ports: number[]) =>
    JSON.stringify({ name: 'G@@orders', clusters: '', hosts: ports.map((port) => listed(port)) });
  let answerPoll;
  const read = vi.fn(() => new Promise<string>((resolve) => (answerPoll = resolve)));
  const subscriptions = withUdpOn('127.0.0.1', () => new Subscriptions('public', read, () => {}));
  const socket = createSocket('udp4').bind(0, '127.0.0.1');
  onTestFinished(async () => {
    socket.close();
    await subscriptions.close();
  });
  const lists: number[][] = [];

  const added = subscriptions.add('G', 'orders', (list) => lists.push(portsOf(list)));
  await vi.waitUntil(() => answerPoll);
  const { udpPort } = read.mock.calls[0][0].query;
  socket.send(JSON.stringify({ type: 'dom', data: reply([1]) }), Number(udpPort), '127.0.0.1');
  await vi.waitUntil(() => lists.length > 0);
  answerPoll(reply([1, 2]));
  await added;

  expect(lists).toEqual([[1]]);
});

describe('with a login', () => {
  const list = { path: '/v1/ns/instance/list', query: { serviceName: 'orders' } };

  async function serversFor(password: string) {
    const standIn = await startStandIn({ account: { username: 'app', password: 'right one' } });
    onTestFinished(() => standIn.close());
    return new Servers([new URL(standIn.url)], { user: { name: 'app', password: () => password } });
  }

  test('reads with a token', async () => {
    expect(JSON.parse(await (await serversFor('right one')).read(list))).toMatchObject({ hosts: [] });
  });

  test("a wrong password names the library's options", async () => {
    await expect((await serversFor('wrong')).read(list)).rejects.toThrow('check `username` and `password`');
  });
});

describe('a server with a private certificate', () => {
  async function callerOfTlsServer(trustsIt: boolean) {
    const options =
      'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 1 -subj /CN=nacos ' +
      '-addext subjectAltName=IP:127.0.0.1 -keyout -';
    const pem = execFileSync('openssl', options.split(' '), { encoding: 'utf8', stdio: 'pipe' });
    const list = JSON.stringify({ name: 'DEFAULT_GROUP@@orders', clusters: '', hosts: [listed(8080)] });
    const server = createTlsServer({ key: pem, cert: pem }, (_request, response) => response.end(list));
    const nacos = `https://127.0.0.1:${await listen(server, '127.0.0.1')}`;
    const ca = trustsIt ? pem : undefined;
    const caller = withUdpOn('127.0.0.1', () => new Caller({ nacos, ca, onError: () => {} }));
    onTestFinished(async () => {
      await caller.close();
      server.close();
    });
    return caller;
  }

  test('is read with `ca`', async () => {
    const caller = await callerOfTlsServer(true);
    expect((await caller.pick('orders')).host).toBe('127.0.0.1:8080');
  });

  test('is refused without it', async () => {
    const caller = await callerOfTlsServer(false);
    await expect(caller.pick('orders')).rejects.toThrow('DEPTH_ZERO_SELF_SIGNED_CERT');
  });
});

test.for([
  [{}, '`nacos` is missing'],
  [{ nacos: 'http://app:secret@127.0.0.1' }, /^`nacos` must hold no credentials.*`username` and `password`$/],
  [{ nacos: '127.0.0.1', sidecarPort: 0 }, '`sidecarPort` "0" is not a port'],
])('refuses the options %j', ([options, message]) => {
  expect(() => new Caller(options)).toThrow(message);
});
