import { createServer, type RequestListener } from 'node:http';
import { expect, onTestFinished, test, vi } from 'vitest';
import { namespace, newPod, plan, running, slowCaller, withSidecar } from '../../lab/cluster/objects.ts';
import { command } from '../../lab/containers/command.ts';
import { send } from '../../lab/http.ts';
import { loopbackAlias } from '../../lab/loopback.ts';
import { listen } from '../../lab/ports.ts';
import { PROGRAM } from '../../lab/sidecar.ts';
import { drainOf } from '../../src/cluster/status/drain.ts';
import { rowsOf } from '../../src/cluster/status/rows.ts';
import { survey } from '../../src/cluster/status/survey.ts';
import { podUidIn } from '../../src/server/pod-uid.ts';
import { routesFor } from '../../src/server/routes.ts';
import { createSidecarServer } from '../../src/server/server.ts';
import { Trust } from '../../src/server/trust.ts';
import { silent, startCluster } from './support.ts';

vi.setConfig({ testTimeout: 60_000 });

async function fleet() {
  const { cluster, api } = await startCluster();
  /** A pod whose sidecar gives this plan to whoever names its uid, or answers like this. */
  async function addProtected(name: string, answer: object | RequestListener, node?: string) {
    const ip = loopbackAlias();
    const server = createServer((request, response) => {
      if (typeof answer === 'function') return answer(request, response);
      response
        .writeHead(request.headers['x-pod-uid'] === pod.metadata.uid ? 200 : 403)
        .end(JSON.stringify(answer));
    });
    onTestFinished(() => server.close().closeAllConnections());
    const pod = cluster.put(
      'pods',
      running(withSidecar(newPod(name), { listen: `${await listen(server, ip)}` }), ip, node),
    );
  }
  const addBare = (name: string, ip: string, options = {}) =>
    cluster.put('pods', running(newPod(name, options), ip));
  async function status(...flags: string[]) {
    const env = { KUBECONFIG: `/no/such/file:${cluster.kubeconfig}:${cluster.kubeconfig}` };
    const {
      stdout,
      stderr,
      code = 0,
    } = await command(process.execPath, [PROGRAM, 'status', ...flags], { env }).catch((failed) => failed);
    return { stdout, stderr, code };
  }
  const rows = async (options = {}) =>
    rowsOf(await survey(api, { timeoutMs: 30_000, onProgress() {}, ...options }));
  return { cluster, addProtected, addBare, status, rows };
}

test('it shows each workload and the slow callers, and exits with 1', async () => {
  const { cluster, addProtected, addBare, status } = await fleet();
  cluster.put('namespaces', namespace('old', false));
  const callers = ['10.0.0.1', '10.0.0.2', '10.9.9.9'].map(slowCaller);
  for (const node of ['a', 'b']) await addProtected('orders', plan({ heldMs: 36_600, callers }), node);
  await addProtected('orders', plan({ admitted: false, reason: 'offline' }));
  await addProtected(
    'stock',
    plan({ outcome: 'unconfirmed', nacos: { access: 'bad-login' }, warnings: ['wrong \x1b[2Jpassword'] }),
  );
  await addProtected('cart', plan({ callers: [slowCaller('10.0.0.3')], heldMs: 36_600 }));
  addBare('cart', '10.0.0.7');
  for (const ip of ['10.0.0.1', '10.0.0.2'])
    addBare('legacy', ip, { labels: { 'nacos-prestop': 'disabled' } });
  addBare('report', '10.0.0.3', { app: { env: [] }, metadata: { namespace: 'old' } });
  addBare('blog', '10.0.0.4', { app: { env: [] }, metadata: { namespace: 'old' } });
  addBare('mysql', '10.0.0.5', { app: { env: [] } });

  const { stdout, stderr, code } = await status();

  expect(stderr).toContain('Asking the sidecars: 0 of 5');
  expect(code).toBe(1);
  await expect(stdout).toMatchFileSnapshot('status.txt');
});

test('it exits with 0 for a sound fleet, with 3 when a pod is silent, and with 2 for a typing mistake', async () => {
  const { addProtected, status } = await fleet();
  await addProtected('orders', plan({ outcome: 'emptied' }));
  const sound = await status('-n', 'shop', '--json', '--timeout', '30s');
  expect([sound.code, JSON.parse(sound.stdout).workloads]).toMatchObject([
    0,
    [{ name: 'orders', losesRequests: false }],
  ]);

  await addProtected('orders', () => {});
  expect(await status('--timeout', '200ms')).toMatchObject({
    code: 3,
    stdout: expect.stringContaining('no answer in time'),
  });
  expect(await status('-n', 'shpo')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('there is no namespace shpo'),
  });
});

test("the webhook's own pod is neither a sidecar nor an app", async () => {
  const { cluster, addBare, rows } = await fleet();
  cluster.put('namespaces', namespace('system', false));
  const args = ['webhook', '--defaults={"nacos":"nacos:8848"}'];
  const app = { name: 'webhook', image: 'example.com/nacos-prestop:1', args, env: [] };
  addBare('nacos-prestop', loopbackAlias(), { app, metadata: { namespace: 'system' } });

  expect(await rows()).toEqual([]);
});

test('a sidecar that refuses /plan is judged by its metrics, and one that talks nonsense is not known', async () => {
  const { addProtected, rows } = await fleet();
  const metrics = [
    'expected_hold_seconds 46.6',
    'hold_fits 0',
    'registrations 1',
    'nacos_access{access="ok"} 1',
  ];
  await addProtected('earlier', ({ url }, response) =>
    response
      .writeHead(url === '/metrics' ? 200 : 403)
      .end(metrics.map((line) => `nacos_prestop_${line}\n`).join('')),
  );
  await addProtected('nonsense', { heldMs: 'soon' });

  expect(await rows()).toMatchObject([
    { name: 'earlier', nacos: 'ok', holdMs: 46_600, fits: false, losesRequests: true },
    { name: 'nonsense', losesRequests: null },
  ]);
});

test('a user with rights in one namespace sees that one, and is told which right is missing', async () => {
  const { cluster, addProtected, rows } = await fleet();
  await addProtected('orders', plan());
  cluster.refuse = (request, within) => (within === 'shop' && request === 'GET pods' ? undefined : 403);

  expect(await rows()).toMatchObject([
    {
      protected: 'yes',
      losesRequests: null,
      problems: [expect.stringContaining('the right to get pods/proxy')],
    },
  ]);
});

test.each([
  ['Deployment', ['a', 'b'], undefined, 'safe'],
  ['Deployment', ['a', 'a'], undefined, 'if replaced'],
  ['StatefulSet', ['a', 'a'], undefined, 'unsafe'],
  ['StatefulSet', ['a', 'a'], { matchLabels: { app: 'web' } }, 'safe'],
  ['StatefulSet', ['a', 'a'], { matchExpressions: [{ key: 'app', operator: 'Exists' }] }, 'safe'],
  [
    'StatefulSet',
    ['a', 'a'],
    { matchExpressions: [{ key: 'app', operator: 'NotIn', values: ['web'] }] },
    'unsafe',
  ],
  ['DaemonSet', ['a'], undefined, 'safe'],
])('a drain of a %s on %j with the budget %j is %s', (kind, nodes, selector, drain) => {
  const pods = nodes.map((node) => running(newPod('web'), '10.0.0.1', node));
  const budget = { metadata: { namespace: 'shop' }, spec: { selector }, status: { disruptionsAllowed: 1 } };
  expect(drainOf({ kind, namespace: 'shop', name: 'web' }, pods, [budget])).toBe(drain);
});

test("the pod's uid opens /plan and no other route", async () => {
  const uid = '0b6f3a0e-7c55-4f0c-9d53-2f1e6a7b8c9d';
  const podUid = podUidIn(
    `61 50 8:1 /var/lib/kubelet/pods/${uid}/etc-hosts /etc/hosts rw - ext4 /dev/sda1 rw\n`,
  );
  const guarded = [...routesFor({}, {}, { podUid })].filter(([, route]) => route.needsTrust);
  const routes = new Map(
    guarded.map(([path, route]) => [path, { ...route, handle: () => ({ status: 200 }) }]),
  );
  const server = createSidecarServer(
    routes,
    new Trust({ nodeAddresses: [], ranges: [], token: () => 't' }),
    silent,
  );
  onTestFinished(() => void server.close());
  const origin = `http://127.0.0.1:${await listen(server, '127.0.0.1')}`;

  for (const [path, { method }] of routes) {
    expect((await send(origin + path, { method, headers: { 'x-pod-uid': uid } })).status, path).toBe(
      path === '/plan' ? 200 : 403,
    );
    expect((await send(origin + path, { method, headers: { 'x-pod-uid': 'other' } })).status, path).toBe(403);
  }
  expect([...routes.keys()]).toEqual(expect.arrayContaining(['/plan', '/prestop']));
});
