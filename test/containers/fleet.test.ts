// The chart, the webhook and `status`. The tests build on each other. Times are printed and never asserted.
import { createServer } from 'node:https';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { afterAll, beforeAll, beforeEach, expect, onTestFinished, test } from 'vitest';
import { condaBin } from '../../lab/conda.ts';
import { command } from '../../lab/containers/command.ts';
import { IMAGES, kubectl } from '../../lab/containers/engines.ts';
import { send, sendOk } from '../../lab/http.ts';
import { startLoad } from '../../lab/load.ts';
import { listen } from '../../lab/ports.ts';
import { Child } from '../../lab/process.ts';
import { issue } from '../../src/cluster/certificates/certificate.ts';
import { api, eventually, isReady, Namespace } from '../../lab/kubelet/namespace.ts';
import { call, javaApp, reach } from '../../lab/kubelet/java.ts';
import { provider, RESTRICTED, SIDECAR } from '../../lab/kubelet/manifests.ts';
import { SIDECAR_PORT } from '../../lab/kubelet/ports.ts';
import { ipOf, RUNS, startRollout } from './harness/scenario.ts';

const RELEASE = ['nacos-prestop', 'k8s/chart', '-n', 'nacos-prestop'];
const OWN = '/api/v1/namespaces/nacos-prestop';

const helm = (...args: string[]) =>
  command(join(condaBin('charts'), 'helm'), args, { env: { HELM_CACHE_HOME: '/var/lib/helm' } });
let installing: Promise<unknown>;
const install = () =>
  (installing ??= helm(
    'install',
    ...RELEASE,
    '--create-namespace',
    '--set',
    `image=${IMAGES.SIDECAR_IMAGE}`,
  ));
const onWebhook = (...args: string[]) => kubectl(['-n', 'nacos-prestop', ...args]);
const label = ({ name }: Namespace) => kubectl(['label', 'namespace', name, 'nacos-prestop=enabled']);
const hasSidecar = (pod) => pod.spec.initContainers?.some(({ name }) => name === SIDECAR) ?? false;
/** Without the tests' finalizer, the pod's last status passes as quickly as it does for users. */
const asUsersHaveIt = (manifest: string) => manifest.replace(/ +finalizers:\n.*\n/, '');

async function replicas(count: number, old = []) {
  return eventually(`${count} replicas of the webhook`, async () => {
    const { items } = await api(`${OWN}/pods?labelSelector=app.kubernetes.io/component=webhook`);
    const isNew = ({ metadata }) => old.every((pod) => pod.metadata.uid !== metadata.uid);
    return items.length === count && items.every((pod) => isReady(pod) && isNew(pod)) && items;
  });
}

const metricsOf = (replica) => sendOk(`http://${ipOf(replica)}:8080/metrics`);

async function status({ name }: Namespace, ...flags: string[]) {
  const run = command('node', ['dist/main.js', 'status', '-n', name, ...flags]);
  const { stdout, code = 0 } = await run.catch((failed) => failed);
  return { code, text: stdout, ...(flags.includes('--json') && JSON.parse(stdout)) };
}

/** As `kubectl describe` finds them. */
async function eventsOn({ name: namespace }: Namespace, name: string) {
  const { metadata } = await api(`/apis/apps/v1/namespaces/${namespace}/deployments/${name}`);
  const selector = `involvedObject.uid=${metadata.uid},source=nacos-prestop`;
  return (await api(`/api/v1/namespaces/${namespace}/events?fieldSelector=${selector}`)).items;
}

function eventOf(namespace: Namespace, name: string, pod, reason = /./) {
  return eventually(`an Event about ${pod.metadata.name}`, async () =>
    (await eventsOn(namespace, name)).find(
      (event) => event.message.includes(pod.metadata.name) && reason.test(event.reason),
    ),
  );
}

let kubeProxy: Child;
let shop: Namespace;
let plain: Namespace;

beforeAll(async () => {
  // The API server reaches the webhook, and the webhook the API server, through Services.
  kubeProxy = new Child('kube-proxy', [
    `--kubeconfig=${process.env.KUBECONFIG}`,
    ...['max-per-core', 'tcp-timeout-established', 'tcp-timeout-close-wait'].map(
      (name) => `--conntrack-${name}=0`,
    ),
    '--oom-score-adj=0',
    '--masquerade-all',
    '--iptables-localhost-nodeports=false',
  ]);
  [shop, plain] = await Promise.all([Namespace.create('privileged'), Namespace.create()]);
});

beforeEach(({ onTestFailed }) =>
  onTestFailed(async () => {
    const logs = await onWebhook('logs', '-l', 'app.kubernetes.io/component=webhook').catch(String);
    console.error(logs, await shop.warnings(), await plain.warnings(), kubeProxy.lines.slice(-5));
  }),
);

afterAll(async () => {
  await Promise.all(
    [shop, plain].map((each) => each.kubectl(['delete', 'deployments', '--all', '--wait=false'])),
  );
  await kubeProxy.stop();
});

test('four commands protect unmodified Spring apps, and name the one that opted out', async () => {
  const spring = async (app: string, name: string) =>
    asUsersHaveIt(
      await javaApp(app, { name, isControl: true, probePath: app === 'provider' ? '/hello' : undefined }),
    );
  const both = (old = []) =>
    Promise.all(['orders', 'front'].map(async (name) => (await shop.readyPods(name, 1, old))[0]));
  await shop.apply(`${await spring('provider', 'orders')}---\n${await spring('caller', 'front')}`);
  const before = await eventually('the pods', async () => {
    const pods = [...(await shop.pods('orders')), ...(await shop.pods('front'))];
    return pods.length === 2 && pods;
  });

  await install();
  await label(shop);
  await shop.kubectl(['rollout', 'restart', 'deployment']);

  const restricted = await kubectl([
    'label',
    'namespace',
    'nacos-prestop',
    'pod-security.kubernetes.io/enforce=restricted',
  ]);
  expect(restricted.stderr, 'no pod of the chart violates the restricted level').toBe('');
  let [orders, front] = await both(before);
  expect([orders, front].map(hasSidecar)).toEqual([true, true]);
  await Promise.all(
    before.map((pod) =>
      eventually('the old pods to go', () =>
        shop.refresh(pod).then(
          () => false,
          () => true,
        ),
      ),
    ),
  );
  await reach(front, 'orders', orders);

  const load = startLoad(15, () => call(front, 'orders'));
  onTestFinished(() => load.stop().then(() => {}));
  const held = [];
  for (let run = 0; run < RUNS; run++) {
    const old = orders;
    await startRollout(shop, 'orders');
    [orders] = await shop.readyPods('orders', 1, [old]);
    const event = await eventOf(shop, 'orders', old);
    expect(event, event.message).toMatchObject({ type: 'Normal', reason: 'ShutdownClean' });
    held.push(JSON.parse(event.metadata.annotations['nacos-prestop/verdict']).heldMs);
  }
  const { sent, failures } = await load.stop();
  process.stdout.write(
    `the webhook's rollout: ${sent} requests, ${failures.length} lost. Released after ${held.join(', ')} ms\n`,
  );
  expect(failures.slice(0, 3)).toEqual([]);

  const fine = await status(shop, '--json');
  expect(fine, fine.text).toMatchObject({ code: 0, callers: [] });
  expect(fine.workloads[1], fine.text).toMatchObject({
    name: 'orders',
    protected: 'yes',
    nacos: 'ok',
    fits: true,
    problems: [],
  });
  expect(fine.workloads[1].recent[0]).toMatchObject({ outcome: 'clean', heldMs: held.at(-1) });
  for (const replica of await replicas(2))
    expect(await metricsOf(replica)).toContain(`workload="orders",outcome="clean"} ${RUNS}`);
  // The uid shows the plan, and stops nothing.
  const headers = { 'x-pod-uid': orders.metadata.uid };
  const routes = `http://${ipOf(orders)}:${SIDECAR_PORT}`;
  expect((await send(`${routes}/prestop`, { headers })).status).toBe(403);
  expect((await send(`${routes}/plan`, { headers: { 'x-pod-uid': front.metadata.uid } })).status).toBe(403);

  await shop.apply(
    (await spring('caller', 'legacy')).replace(/^( +)labels:\n/m, '$&$1  nacos-prestop: disabled\n'),
  );
  await reach((await shop.readyPods('legacy', 1))[0], 'orders', orders);
  const slow = await status(shop);
  process.stdout.write(slow.text);
  expect(slow.code).toBe(1);
  expect(slow.text).toContain(`${shop.name}/Deployment/legacy: not protected: it has opted out`);
  expect(slow.text).toMatch(
    /Deployment\/legacy holds .*Deployment\/orders for .*\n +Fix: remove its opt-out/,
  );
  await shop.kubectl(['delete', 'deployments', '--all', '--wait=false']);
});

test('a restart of a replica, an upgrade and a new certificate miss no pod', async () => {
  await Promise.all([install(), label(plain)]);
  // No node takes these, so a rollout costs no processor time.
  const options = { name: 'many', replicas: 10, pod: { nodeSelector: { no: 'node' } } };
  const spec = { strategy: { rollingUpdate: { maxUnavailable: '100%' } } };
  await plain.apply(asUsersHaveIt(provider(plain.name, { ...options, spec })));
  const rolled = [
    await eventually('the pods', async () => (await plain.pods('many')).length === 10 && plain.pods('many')),
  ];
  const { template } = (await api(`/apis/apps/v1/namespaces/${plain.name}/deployments/many`)).spec;
  const creations = startLoad(10, async (index) => {
    const pod = { ...template, metadata: { name: `tried-${index}` } };
    if (!hasSidecar(await api(`/api/v1/namespaces/${plain.name}/pods?dryRun=All`, pod)))
      throw new Error('missed');
  });
  onTestFinished(() => creations.stop().then(() => {}));
  async function duringRollout(disturb: () => Promise<unknown>) {
    await Promise.all([disturb(), startRollout(plain, 'many')]);
    const old = rolled.flat().map(({ metadata }) => metadata.uid);
    rolled.push(
      await eventually('the rollout', async () => {
        const pods = (await plain.pods('many')).filter(({ metadata }) => !old.includes(metadata.uid));
        return pods.length === 10 && pods;
      }),
    );
  }

  const [first] = await replicas(2);
  await duringRollout(async () => {
    await Promise.all([
      onWebhook('delete', 'secret', 'nacos-prestop-tls'),
      onWebhook('delete', 'pod', first.metadata.name),
    ]);
  });
  const secret = await eventually('a new Secret', () => api(`${OWN}/secrets/nacos-prestop-tls`));
  const served = async (replica) =>
    /^nacos\w+expiry_timestamp_seconds (\d+)/m.exec(await metricsOf(replica))[1];
  const renewed = await replicas(2, [first]);
  await eventually('one certificate', async () => new Set(await Promise.all(renewed.map(served))).size === 1);
  await duringRollout(() =>
    helm('upgrade', ...RELEASE, '--reuse-values', '--set', 'defaults.caller-cache=2s'),
  );
  await replicas(2, renewed);

  const { sent, failures } = await creations.stop();
  process.stdout.write(
    `${sent + rolled.flat().length} pods during the disturbances, ${failures.length} missed\n`,
  );
  expect(failures.slice(0, 3)).toEqual([]);
  expect(rolled.flat().filter((pod) => !hasSidecar(pod))).toEqual([]);
  expect((await api(`${OWN}/secrets/nacos-prestop-tls`)).data).toEqual(secret.data);
  await plain.kubectl(['delete', 'deployment', 'many']);
});

/** As an injector that was built before native sidecars: it adds a container, and drops their restartPolicy. */
async function startOtherInjector({ name }: Namespace) {
  const pair = await issue('localhost', Date.now());
  const proxy = { name: 'istio-proxy', image: IMAGES.DEMO_IMAGE, securityContext: RESTRICTED };
  const idle = ['node', '-e', "setInterval(() => {}, 1e6); process.on('SIGTERM', () => process.exit())"];
  const server = createServer(pair, async (request, response) => {
    const { request: asked, ...review } = (await json(request)) as { request };
    const patch = [
      { op: 'add', path: '/spec/containers/0', value: { ...proxy, command: idle } },
      ...(hasSidecar(asked.object) ? [{ op: 'remove', path: '/spec/initContainers/0/restartPolicy' }] : []),
    ];
    const answer = {
      uid: asked.uid,
      allowed: true,
      patchType: 'JSONPatch',
      patch: btoa(JSON.stringify(patch)),
    };
    response
      .setHeader('content-type', 'application/json')
      .end(JSON.stringify({ ...review, response: answer }));
  });
  const url = `https://localhost:${await listen(server, '127.0.0.1')}`;
  await api('/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations', {
    metadata: { name: 'istio-sidecar-injector' },
    webhooks: [
      {
        name: 'other.example.com',
        admissionReviewVersions: ['v1'],
        sideEffects: 'None',
        clientConfig: { url, caBundle: btoa(pair.cert) },
        namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': name } },
        objectSelector: { matchLabels: { app: 'meshed' } },
        rules: [{ apiGroups: [''], apiVersions: ['v1'], operations: ['CREATE'], resources: ['pods'] }],
      },
    ],
  });
  onTestFinished(() => void server.close());
}

test('with the webhook down a pod starts, and is reported', async () => {
  await onWebhook('scale', 'deployment/nacos-prestop', '--replicas=0');
  await replicas(0);
  await plain.apply(asUsersHaveIt(provider(plain.name, { name: 'missed' })));
  const [pod] = await plain.readyPods('missed', 1);
  const { code, workloads } = await status(plain, '--json');
  expect(code).toBe(1);
  expect(workloads).toMatchObject([
    { protected: 'no', why: expect.stringContaining('rollout restart deployment/missed') },
  ]);

  await onWebhook('scale', 'deployment/nacos-prestop', '--replicas=1');
  expect(await eventOf(plain, 'missed', pod)).toMatchObject({ type: 'Warning', reason: 'Unprotected' });
  expect(await metricsOf((await replicas(1))[0])).toContain('workload="missed",reason="missed"} 1');
});

test("a pod with another injector's container comes out right, and works on after an uninstall", async () => {
  await startOtherInjector(plain);
  const manifest = provider(plain.name, { name: 'meshed' });
  const dryRun = `/api/v1/namespaces/${plain.name}/pods?dryRun=All`;
  await plain.apply(manifest.replace('replicas: 1', 'replicas: 0'));
  const { template } = (await api(`/apis/apps/v1/namespaces/${plain.name}/deployments/meshed`)).spec;
  await eventually('both injectors to be called', async () => {
    const pod = await api(dryRun, { ...template, metadata: { ...template.metadata, name: 'tried' } });
    return hasSidecar(pod) && pod.spec.containers.length === 2;
  });
  await plain.apply(manifest);
  const [pod] = await plain.readyPods('meshed', 1);
  expect(pod.spec.initContainers).toMatchObject([{ name: SIDECAR, restartPolicy: 'Always' }]);
  expect(pod.spec.containers.map(({ name, lifecycle }) => [name, lifecycle?.preStop.exec.command])).toEqual([
    ['istio-proxy', undefined],
    ['app', ['/nacos-prestop/prestop']],
  ]);

  await helm('uninstall', 'nacos-prestop', '-n', 'nacos-prestop');
  await plain.kubectl(['scale', 'deployment/meshed', '--replicas=0']);
  const [sidecar] = (await plain.ended(pod)).status.initContainerStatuses;
  expect(JSON.parse(sidecar.state.terminated.message)).toMatchObject({ outcome: 'clean' });
  await eventually('the Secret to go', async () => (await api(`${OWN}/secrets`)).items.length === 0);
});
