// Start-up, unreadiness and drains, with the README's `inject` line. RUNS=5 repeats, and CONTROLS=1 also runs each
// case with no sidecar, where it has to lose requests. Times are printed and never asserted.
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { GrpcClient } from '../../lab/clients/grpc.ts';
import { labNodeIp } from '../../lab/containers/engines.ts';
import { startLoad } from '../../lab/load.ts';
import { startNacos } from '../../lab/nacos/server.ts';
import { eventually, isReady, Namespace } from '../../lab/kubelet/namespace.ts';
import { call, JAVA_EXIT, javaApp, reach, type JavaOptions } from '../../lab/kubelet/java.ts';
import { inject, provider, SIDECAR } from '../../lab/kubelet/manifests.ts';
import { APP_PORT, FAILING_NACOS_PORT } from '../../lab/kubelet/ports.ts';
import {
  inNamespace,
  ipOf,
  nacos,
  RUNS,
  scenario,
  startRollout,
  startUnderLoad,
  watchStop,
} from './harness/scenario.ts';

const PER_SECOND = 10;
const SLOW_START = { 'lab.runner-ms': '6000', 'lab.needs-runner': 'true' };
const print = (line: string) => process.stdout.write(`${line}\n`);

let theirs: Namespace;
let springCaller;

beforeAll(async () => {
  theirs = await Namespace.create('privileged');
  await theirs.apply(await javaApp('caller', { name: 'watcher' }));
  [springCaller] = await theirs.readyPods('watcher', 1);
});
afterAll(() => theirs.kubectl(['delete', 'deployments', '--all', '--wait=false']));

interface Case {
  app?: string;
  options?: Partial<JavaOptions>;
  /** Does it once, and returns the pods that serve afterwards. */
  act: (namespace: Namespace, name: string, pods: unknown[], isControl: boolean) => Promise<unknown[]>;
}

function losesNothing(title: string, { app = 'provider', options, act }: Case) {
  for (const isControl of process.env.CONTROLS ? [false, true] : [false]) {
    test(
      `${title} ${isControl ? 'loses requests with no sidecar' : 'loses nothing'}`,
      { timeout: 600_000 + RUNS * 90_000 },
      () =>
        inNamespace(async (namespace) => {
          const { name } = namespace;
          const isDubbo = app === 'dubbo-boot';
          const properties = { ...options?.properties, ...(isDubbo && { 'lab.provides': name }) };
          await namespace.apply(
            await javaApp(app, {
              name,
              ...(!isDubbo && { probePath: '/health' }),
              ...options,
              properties,
              isControl,
            }),
          );
          if (isDubbo)
            await namespace.apply(
              await javaApp(app, { name: 'consumer', properties: { 'lab.calls': name } }),
            );
          let pods = await namespace.readyPods(name, options?.replicas ?? 1);
          const [caller] = isDubbo ? await namespace.readyPods('consumer', 1) : [springCaller];
          for (const pod of pods) await reach(caller, name, pod);
          const load = startLoad(PER_SECOND, () => call(caller, name));

          try {
            for (let run = 0; run < (isControl ? 1 : RUNS); run++) {
              pods = await act(namespace, name, pods, isControl);
              for (const pod of pods) await reach(caller, name, pod);
            }
          } finally {
            await load.stop();
          }

          print(`${title}${isControl ? ', control' : ''}: ${load.sent} requests, ${load.lost} lost`);
          if (isControl) expect(load.lost).toBeGreaterThan(0);
          else expect(load.failures.slice(0, 3)).toEqual([]);
        }, 'privileged'),
    );
  }
}

async function replaced(namespace: Namespace, name: string, old) {
  const pods = await namespace.readyPods(name, old.length, old);
  await Promise.all(old.map((pod) => namespace.ended(pod)));
  return pods;
}

async function rollOut(namespace: Namespace, name: string, pods) {
  await startRollout(namespace, name);
  return replaced(namespace, name, pods);
}

/** The same, and prints how long after the app's own "ready" subscribers could see it. */
async function timedRollOut(namespace: Namespace, name: string, pods, isControl: boolean) {
  const isNew = ({ ip }) => ip !== ipOf(pods[0]);
  const listed = eventually(
    'the new pod to be listed',
    async () => (await nacos.view({ service: name })).some(isNew) && Date.now(),
    100,
  );
  const next = await rollOut(namespace, name, pods);
  const readyAt = Number(/@runner-finished (\d+)/.exec(await namespace.log(next[0], 'app'))[1]);
  if (!isControl) print(`Listed ${(await listed) - readyAt} ms after its runner had finished`);
  return next;
}

async function drain(namespace: Namespace, name: string, pods, isControl: boolean) {
  const stops = isControl ? [] : pods.map((pod) => watchStop(namespace, pod, JAVA_EXIT));
  await Promise.all(pods.map((pod) => namespace.evict(pod)));
  const reports = await Promise.all(stops.map((stopped) => stopped()));
  if (!isControl)
    print(
      `Waited for a replacement: ${reports.map((report) => report.waitedForReplacementMs ?? 0).join(', ')} ms`,
    );
  return replaced(namespace, name, pods);
}

const setHealth = (namespace: Namespace, pod, isUp: boolean) =>
  namespace.kubectl([
    'exec',
    pod.metadata.name,
    '--container=app',
    '--',
    ...(isUp ? ['rm'] : ['touch']),
    '/tmp/ill',
  ]);

describe.concurrent('start-up', () => {
  losesNothing('a slow-starting Spring rollout', { options: { properties: SLOW_START }, act: timedRollOut });
  losesNothing('a slow-starting Dubbo rollout', {
    app: 'dubbo-boot',
    options: { properties: SLOW_START },
    act: rollOut,
  });

  losesNothing('a bad release and its rollback', {
    async act(namespace, name, pods, isControl) {
      await namespace.kubectl([
        'set',
        'env',
        `deployment/${name}`,
        '--containers=app',
        `LAB_BROKEN=${Date.now()}`,
      ]);
      const isNew = ({ metadata }) => metadata.uid !== pods[0].metadata.uid;
      const bad = await eventually('the bad release to have started', async () => {
        const pod = (await namespace.pods(name)).find(isNew);
        return pod && (await namespace.log(pod, 'app')).includes('@ready') && namespace.refresh(pod);
      });
      const probes = async () => (await namespace.log(bad, 'app')).split('@unhealthy').length;
      const enough = (await probes()) + (isControl ? 3 : 8);
      await eventually('it to go on failing', async () => (await probes()) > enough);
      await namespace.kubectl(['rollout', 'undo', `deployment/${name}`]);
      await namespace.ended(bad);
      return pods;
    },
  });
});

describe.concurrent('a drain', () => {
  losesNothing('a drain of the only replica', { act: drain });
  losesNothing('a drain of both replicas', { options: { replicas: 2 }, act: drain });
});

losesNothing('a pod that turns unready, and then all of them', {
  options: { replicas: 2 },
  async act(namespace, name, pods, isControl) {
    const [ill, other] = pods;
    const isListed = (pod) => nacos.isVisible({ service: name, ip: ipOf(pod), port: APP_PORT });
    async function lagMs(isUp: boolean) {
      const when = (what: string, check) =>
        eventually(what, async () => (await check()) === isUp && Date.now(), 50);
      await setHealth(namespace, ill, isUp);
      const [verdictAt, listAt] = await Promise.all([
        when("the kubelet's verdict", async () => isReady(await namespace.refresh(ill))),
        when('Nacos to follow', () => isListed(ill)),
      ]);
      return listAt - verdictAt;
    }
    if (isControl) {
      await namespace.kubectl(['exec', ill.metadata.name, '--', 'touch', '/tmp/ill', '/tmp/down']);
      await eventually("the kubelet's verdict", async () => !isReady(await namespace.refresh(ill)));
      await namespace.kubectl(['exec', ill.metadata.name, '--', 'rm', '/tmp/ill', '/tmp/down']);
      return pods;
    }

    const outMs = await lagMs(false);
    // It stays in step with the control: an unready app fails the calls that still reach it.
    await namespace.kubectl([
      'exec',
      ill.metadata.name,
      '--container=app',
      '--',
      'sh',
      '-c',
      'sleep 1; touch /tmp/down; sleep 2; rm /tmp/down',
    ]);
    print(`Nacos followed the kubelet's verdict by ${outMs} ms out, and ${await lagMs(true)} ms back`);

    await Promise.all(pods.map((pod) => setHealth(namespace, pod, false)));
    await eventually('both to be unready', async () => !(await namespace.pods(name)).some(isReady));
    expect([await isListed(ill), await isListed(other)]).toContain(true);
    await Promise.all(pods.map((pod) => setHealth(namespace, pod, true)));
    return namespace.readyPods(name, 2);
  },
});

describe.concurrent('an app with no starter', () => {
  const warmingUp = (name: string, env = {}) =>
    inject(provider(name, { env: { WARM_UP_MS: '8000', ...env } }));

  scenario('that waits for `admitted` loses nothing', async (namespace) => {
    const { pods, load } = await startUnderLoad(
      namespace,
      await warmingUp(namespace.name, { WAIT_FOR_ADMISSION: 'true' }),
      1,
    );
    const next = await rollOut(namespace, 'provider', pods);
    await load.expectNoLossOn(next.map(ipOf));
  });

  scenario('that does not is taken out until it is ready', async (namespace) => {
    const pushes: { at: number; isListed: boolean }[] = [];
    const subscriber = await GrpcClient.connect(nacos.api.access);
    await subscriber.subscribe({ service: namespace.name }, (hosts) => {
      if (hosts.length > 0 !== (pushes.at(-1)?.isListed ?? false))
        pushes.push({ at: Date.now(), isListed: hosts.length > 0 });
    });
    await namespace.apply(await warmingUp(namespace.name));
    const [pod] = await namespace.readyPods('provider', 1).finally(() => subscriber.close());

    const log = await namespace.log(pod, SIDECAR);
    expect(log).toMatch(/admitted: the app is ready[^]*"event":"restored"/);
    // The disable may overtake the first push.
    print(
      `An app that registered early was listed for ${pushes.length > 1 ? pushes[1].at - pushes[0].at : 0} ms`,
    );
    expect(await nacos.isVisible({ service: namespace.name, ip: ipOf(pod), port: APP_PORT })).toBe(true);
  });
});

for (const isControl of process.env.CONTROLS ? [false, true] : [false]) {
  const title = isControl ? 'goes on with no sidecar, and loses requests' : 'stalls, and loses nothing';
  test(`a rollout while Nacos is down ${title}`, () =>
    inNamespace(async (namespace) => {
      const server = await startNacos({ line: '2', host: labNodeIp(), port: FAILING_NACOS_PORT });
      onTestFinished(() => server.stop());
      const properties = {
        'spring.cloud.nacos.server-addr': server.address,
        'spring.cloud.nacos.discovery.fail-fast': 'false',
      };
      await namespace.apply(
        await javaApp('provider', { name: 'orders', probePath: '/health', properties, isControl }),
      );
      await namespace.apply(await javaApp('caller', { name: 'caller', properties }));
      const [[old], [caller]] = await Promise.all(
        ['orders', 'caller'].map((name) => namespace.readyPods(name, 1)),
      );
      await reach(caller, 'orders', old);
      const load = startLoad(PER_SECOND, () => call(caller, 'orders'));
      onTestFinished(() => load.stop());

      await server.nodes[0].kill();
      await startRollout(namespace, 'orders');

      if (isControl) {
        await eventually('a lost request', () => load.lost > 0);
        return;
      }
      const next = await eventually('the new pod to say why it waits', async () => {
        const pod = (await namespace.pods('orders')).find(
          ({ metadata }) => metadata.uid !== old.metadata.uid,
        );
        return (
          pod && (await namespace.log(pod, SIDECAR)).includes('not ready: Nacos cannot be reached') && pod
        );
      });
      const enough = load.sent + 8 * PER_SECOND;
      await eventually('more requests', () => load.sent > enough);
      const { sent, failures } = await load.stop();
      print(`A rollout while Nacos is down: ${sent} requests, ${failures.length} lost`);
      expect(failures.slice(0, 3)).toEqual([]);
      expect((await Promise.all([old, next].map((pod) => namespace.refresh(pod)))).map(isReady)).toEqual([
        true,
        false,
      ]);
      // With no Nacos, their stops would last until the deadline.
      await namespace.kubectl(['delete', 'deployments,pods', '--all', '--now', '--wait=false']);
    }, 'privileged'));
}
