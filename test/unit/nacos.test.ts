import { expect, test } from 'vitest';
import { apiV22 } from '../../src/nacos/api-v2.ts';
import { apiV3 } from '../../src/nacos/api-v3.ts';
import { saysAbsent } from '../../src/nacos/api.ts';
import { Auth, signature } from '../../src/nacos/auth.ts';
import { Locator } from '../../src/nacos/locator.ts';
import { disabled, markerOf, restored } from '../../src/nacos/marker.ts';
import { ownerHash } from '../../src/nacos/owner.ts';
import { readSubscribers } from '../../src/nacos/subscribers.ts';
import { nacosUrl } from '../../src/settings/parse.ts';

test('a marker of format 1 is read whole, and a restore keeps only the keys that it names', () => {
  const stored = '{"v":1,"by":"orders-7d9f","at":1798897206676,"until":1798897386676,"keep":["lane"]}';
  const instance = {
    enabled: false,
    weight: 3,
    metadata: { version: '1', lane: 'gray', 'nacos-prestop': stored },
  };
  expect(markerOf(instance)).toEqual({
    v: 1,
    by: 'orders-7d9f',
    at: 1798897206676,
    until: 1798897386676,
    keep: ['lane'],
  });
  expect(restored(instance, true)).toEqual({ enabled: true, weight: 3, metadata: { lane: 'gray' } });
  expect(restored(instance, false).metadata).toEqual({ version: '1', lane: 'gray' });
});

test('a marker of format 2 is read whole, and a restore keeps only the keys that it names', () => {
  const stored =
    '{"v":2,"by":"orders-7d9f","at":1799076906676,"until":1799077086676,"socket":"4026531","stops":true,"services":2,"keep":["lane"]}';
  const instance = { enabled: false, metadata: { version: '1', lane: 'gray', 'nacos-prestop': stored } };
  expect(markerOf(instance)).toEqual({
    v: 2,
    by: 'orders-7d9f',
    at: 1799076906676,
    until: 1799077086676,
    socket: '4026531',
    stops: true,
    services: 2,
    keep: ['lane'],
  });
  expect(restored(instance, true)).toEqual({ enabled: true, metadata: { lane: 'gray' } });
  expect(restored(instance, false).metadata).toEqual({ version: '1', lane: 'gray' });
});

const MARKER_2 =
  '{"v":2,"by":"orders-7d9f","at":1798897206676,"until":1798897386676,"socket":"4711","stops":true,"services":2,"weight":0}';

test('a disable keeps a weight of 0 in a marker of format 2, and not in the override', () => {
  const { weight: _, ...marker } = JSON.parse(MARKER_2);
  const written = disabled({ enabled: true, weight: 0, metadata: {} }, true, marker);
  expect(written).toEqual({ enabled: false, weight: 1, metadata: { 'nacos-prestop': MARKER_2 } });
  expect(markerOf(written)).toEqual(JSON.parse(MARKER_2));
});

test.each([
  ['the same app', 1, MARKER_2, true, 0],
  ['a new app', 1, MARKER_2, false, 1],
  ['the same app, whose weight an operator has changed since', 5, MARKER_2, true, 5],
  ['a new app, after an older sidecar wrote 0', 0, '{"v":1,"by":"orders","at":1,"until":2}', false, 1],
])('the weight that is restored for %s', (_name, weight, marker, isSameApp, expected) => {
  expect(restored({ weight, metadata: { 'nacos-prestop': marker } }, true, isSameApp).weight).toBe(expected);
});

test.each([
  [500, 'caused: service G@@orders is not found!;', true],
  [500, 'caused: serivce G@@orders is not found!;', true],
  [404, '{"code":30000,"data":"cluster DEFAULT is not found!"}', true],
  [404, '<html>404 Not Found</html>', false],
  [410, 'Current API will be deprecated', false],
  [200, '', false],
])('%i %s means "gone": %s', (status, text, isAbsent) => {
  expect(saysAbsent({ status, text })).toBe(isAbsent);
});

test.each([
  ['one node, over three pages', [{ state: 'UP' }], 4_500, undefined],
  ['a cluster, below the row cap', [{ state: 'UP' }, { state: 'UP' }], 999, undefined],
  [
    'a cluster, at the row cap',
    [{ state: 'UP' }, { state: 'UP' }],
    1_000,
    'Nacos may have cut off the subscriber list',
  ],
  ['a cluster with a node down', [{ state: 'UP' }, { state: 'DOWN' }], 1, 'a Nacos node is down'],
])('the subscribers of %s', async (_name, members, total, doubt) => {
  const all = Array.from({ length: total }, (_, index) => ({
    address: `10.0.${index >> 8}.${index & 255}`,
    isUdp: true,
  }));
  const api = {
    peerRowCap: 1_000,
    subscribers: async (_service, { pageNo, pageSize }) => ({
      rows: all.slice((pageNo - 1) * pageSize, pageNo * pageSize),
      total,
    }),
  };
  const cluster = { nodes: [{}], any: (work) => work(api) };
  expect(await readSubscribers(cluster, {}, members)).toMatchObject({ rows: all, doubt });
});

test.each([
  ['2.2', apiV22],
  ['3', apiV3],
])('on Nacos %s, a client that has just disconnected has registered nothing', async (_version, api) => {
  const { clients } = api(async () => ({
    status: 404,
    text: '{"code":20004,"message":"resource not found"}',
  }));
  expect(await clients.published('1_10.0.0.5_4000', 'public')).toEqual([]);
});

test.each([3, 5, 7])('on %i nodes of Nacos 3.2, a write gets round the lost owner', async (size) => {
  for (let host = 1; host < 255; host++) {
    const instance = { ip: `10.0.0.${host}`, port: 8080, metadata: {} };
    const lost = ownerHash(instance.ip, instance.port) % size;
    const stored = [];
    await apiV3(async ({ query: { ip, port } }) => {
      if (ownerHash(ip, port) % size === lost) return { status: 500, text: '' };
      stored.push({ ip, port: Number(port) });
      return { status: 200, text: '{"code":0,"data":"ok"}' };
    }).patch(instance);
    expect(stored).toEqual([{ ip: instance.ip, port: 8080 }]);
  }
});

// The expected values are from `openssl dgst -sha1 -hmac secret -binary | base64`.
test.each([
  [{ serviceName: 'G@@orders', groupName: 'G' }, '1700000000000@@G@@orders', 'tvgeXm9ug9EJPo3b4qU3pdpXzKI='],
  [{ serviceName: 'orders', groupName: 'G' }, '1700000000000@@G@@orders', 'tvgeXm9ug9EJPo3b4qU3pdpXzKI='],
  [{}, '1700000000000', 'GkxmUVZIPEAQC5SikuOBv4kZAhc='],
])('the MSE signature of %j', async (params, data, expected) => {
  const signed = await signature({ id: 'key', secret: () => 'secret' }, params, 1_700_000_000_000);
  expect(signed).toEqual({ ak: 'key', data, signature: expected });
});

test.each([
  ['nacos', 9848],
  ['nacos:30848', 31_848],
  ['nacos:80', 1080],
  ['https://nacos:443', 1443],
])("the app's connection to %s is looked for on port %i", (server, port) => {
  const given = { servers: [nacosUrl(server)], credentials: {} };
  expect(new Locator({ given, appReport: () => undefined }).grpcPorts).toEqual([port]);
});

test('a token is not sent to a server that is given no login', async () => {
  let credentials: object = { user: { name: 'app', password: () => 'secret' } };
  const auth = new Auth(() => credentials, { now: () => 0 });
  const tokens = [];
  const send = async ({ path, headers }) => {
    if (path.endsWith('login')) return { status: 200, text: '{"accessToken":"t","tokenTtl":18000}' };
    tokens.push(headers?.authorization);
    return { status: tokens.length === 1 ? 403 : 200, text: '' };
  };

  await auth.send({ method: 'GET', path: '/list' }, send);
  credentials = {};
  await auth.send({ method: 'GET', path: '/list' }, send);

  expect(tokens).toEqual([undefined, 'Bearer t', undefined]);
});
