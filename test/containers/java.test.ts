// Unmodified fat jars with the README's `inject` line. Times are printed and never asserted; RUNS=20 repeats.
import { Agent } from 'node:http';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { GrpcClient } from '../../lab/clients/grpc.ts';
import { Operator } from '../../lab/clients/operator.ts';
import { command } from '../../lab/containers/command.ts';
import { labNodeIp } from '../../lab/containers/engines.ts';
import { send } from '../../lab/http.ts';
import { startLoad, type Load } from '../../lab/load.ts';
import { ADMIN } from '../../lab/nacos/accounts.ts';
import { startNacos } from '../../lab/nacos/server.ts';
import { eventually, Namespace } from '../../lab/kubelet/namespace.ts';
import { call, JAVA_EXIT, javaApp, reach } from '../../lab/kubelet/java.ts';
import { jarWith } from './harness/jar.ts';
import { SIDECAR } from '../../lab/kubelet/manifests.ts';
import { inMesh, PROXY_SOURCE } from './harness/mesh.ts';
import { APP_PORT, NACOS_WITH_LOGIN_PORT } from '../../lab/kubelet/ports.ts';
import {
  inNamespace,
  ipOf,
  killSidecarInHold,
  nacos,
  RUNS,
  startRollout,
  watchStop,
} from './harness/scenario.ts';

const DUBBO_PORT = 20_880;
const BUSY = 15;
const RARE = 0.2;
/** An address of the node's that the sidecar does not know as such. No pod is given it. */
const OUTSIDER = labNodeIp().replace(/\d+$/, '254');

/** These need hostPath, and run one after another so that no JVM starves. */
function javaScenario(title: string, body: (namespace: Namespace) => Promise<void>) {
  test(title, { timeout: 600_000 + RUNS * 60_000 }, () => inNamespace(body, 'privileged'));
}

async function start(namespace: Namespace, name: string, manifest: string | Promise<string>) {
  await namespace.apply(await manifest);
  return (await namespace.readyPods(name, 1))[0];
}

const allLoads: Load[] = [];
afterAll(() => Promise.all(allLoads.map((load) => load.stop())));

async function loadFrom(callers, service: string, provider, perSecond: number): Promise<Load[]> {
  await Promise.all(callers.map((caller) => reach(caller, service, provider)));
  const loads = callers.map((caller) => startLoad(perSecond, () => call(caller, service)));
  allLoads.push(...loads);
  return loads;
}

async function expectNoLoss(what: string, loads: Load[], reports: { heldMs: number }[] = []) {
  const results = await Promise.all(loads.map((load) => load.stop()));
  const failures = results.flatMap((result) => result.failures);
  const sent = results.reduce((sum, result) => sum + result.sent, 0);
  const held = reports.map(({ heldMs }) => `${heldMs} ms`).join(', ');
  process.stdout.write(
    `${what}: ${sent} requests, ${failures.length} lost. ${held && `Released after ${held}`}\n`,
  );
  expect(failures.slice(0, 3)).toEqual([]);
}

/** Replaces the pod RUNS times. `use` gets each pod before it is stopped. */
async function rollOut(
  namespace: Namespace,
  name: string,
  first,
  use: (pod) => Promise<unknown>,
  runs = RUNS,
) {
  const reports = [];
  for (let run = 0, pod = first; run < runs; run++) {
    await use(pod);
    const stopped = watchStop(namespace, pod, JAVA_EXIT);
    await startRollout(namespace, name);
    [pod] = await namespace.readyPods(name, 1, [pod]);
    reports.push(await stopped());
  }
  return reports;
}

/** As Prometheus does it, on a connection that stays open. */
async function scrape(pod): Promise<void> {
  const options = {
    agent: new Agent({ keepAlive: true, localAddress: OUTSIDER }),
    headers: { 'user-agent': 'Prometheus/2.42.0' },
  };
  const once = () => send(`http://${ipOf(pod)}:${APP_PORT}/actuator/prometheus`, options);
  await once();
  const timer = setInterval(() => once().catch(() => clearInterval(timer)), 1000);
  onTestFinished(() => clearInterval(timer));
}

/** The next app at the address has its own weight, and can disable itself. */
async function expectNoOverride(operator: Operator, instance: { service: string; ip: string; port: number }) {
  await eventually('the instance to leave', async () => !(await operator.find(instance)));
  const client = await GrpcClient.connect(operator.api.access, { clientIp: instance.ip });
  onTestFinished(() => client.close());
  await client.register({ ...instance, weight: 3, enabled: false });
  const next = await eventually('the next app', () => operator.find(instance));
  expect(next).toMatchObject({ weight: 3, enabled: false });
}

beforeAll(async () => {
  await command('ip', ['address', 'replace', `${OUTSIDER}/32`, 'dev', 'cni0']);
});

describe('with Ribbon on JDK 8, LoadBalancer and the gateway', () => {
  let theirs: Namespace;
  let callers;

  beforeAll(async () => {
    theirs = await Namespace.create('privileged');
    const apps = ['ribbon', 'caller', 'gateway'];
    callers = await Promise.all(apps.map((name) => start(theirs, name, javaApp(name, { name }))));
  });
  afterAll(() => theirs.kubectl(['delete', 'deployments', '--all', '--wait=false']));

  const provider = (name: string) => javaApp('provider', { name, probePath: '/hello' });

  for (const [name, perSecond] of Object.entries({ busy: BUSY, rare: RARE })) {
    javaScenario(`a rollout under ${name} callers, a scraper and probes loses nothing`, async (namespace) => {
      const first = await start(namespace, name, provider(name));
      const loads = await loadFrom(callers, name, first, perSecond);

      const reports = await rollOut(namespace, name, first, async (pod) => {
        await Promise.all([scrape(pod), ...callers.map((caller) => reach(caller, name, pod))]);
      });

      await expectNoLoss(`${name} callers`, loads, reports);
      for (const report of reports) {
        const waitedFor = report.callers.map(({ address, source }) => [address, source]);
        expect(Object.fromEntries(waitedFor), JSON.stringify(report)).toEqual(
          Object.fromEntries(callers.map((caller) => [ipOf(caller), 'ack'])),
        );
      }
      await expectNoOverride(nacos, { service: name, ip: ipOf(first), port: APP_PORT });
    });
  }

  // Both mostly wait.
  describe.concurrent('a rollout loses nothing', () => {
    javaScenario('when the sidecar is killed in mid-hold', async (namespace) => {
      const pod = await start(namespace, 'killed', provider('killed'));
      const loads = await loadFrom(callers, 'killed', pod, BUSY / 3);
      // It never acknowledges, which leaves time for the kill.
      const subscriber = await GrpcClient.connect(nacos.api.access, { clientIp: OUTSIDER });
      await subscriber.subscribe({ service: 'killed' }, () => {});

      await Promise.all([
        killSidecarInHold(namespace, pod, JAVA_EXIT),
        startRollout(namespace, 'killed'),
      ]).finally(() => subscriber.close());

      await expectNoLoss('a killed sidecar', loads);
    });

    javaScenario('when probes and traffic come from 127.0.0.6', async (namespace) => {
      const pod = await start(namespace, 'meshed', inMesh(await provider('meshed')));
      const loads = await loadFrom(callers, 'meshed', pod, BUSY / 3);

      const reports = await rollOut(namespace, 'meshed', pod, async () => {}, 1);

      await expectNoLoss('a mesh', loads, reports);
      expect(reports[0].callers).toContainEqual(expect.objectContaining({ address: PROXY_SOURCE }));
    });
  });
});

javaScenario('a Dubbo rollout loses nothing, and its consumer becomes Ready', async (namespace) => {
  const [first, consumer] = await Promise.all([
    start(
      namespace,
      'greeter',
      javaApp('dubbo-boot', { name: 'greeter', properties: { 'lab.provides': 'a' } }),
    ),
    start(
      namespace,
      'consumer',
      javaApp('dubbo-boot', { name: 'consumer', properties: { 'lab.calls': 'a' } }),
    ),
  ]);
  const loads = await loadFrom([consumer], 'a', first, 3 * BUSY);

  const reports = await rollOut(namespace, 'greeter', first, (pod) => reach(consumer, 'a', pod));

  await expectNoLoss('Dubbo', loads, reports);
  for (const service of ['greeter', 'providers:lab.Greeter::a']) {
    await expectNoOverride(nacos, { service, ip: ipOf(first), port: DUBBO_PORT });
  }
});

javaScenario('apps whose address and login are only in the jar are withdrawn', async (namespace) => {
  const server = await startNacos({ line: '2', host: labNodeIp(), port: NACOS_WITH_LOGIN_PORT, auth: true });
  onTestFinished(() => server.stop());
  const operator = await Operator.connect(server.access);
  const { username, password } = ADMIN;
  const apps = [
    {
      app: 'provider',
      name: 'spring',
      port: APP_PORT,
      inJar: {
        'spring.cloud.nacos.server-addr': server.address,
        'spring.cloud.nacos.username': username,
        'spring.cloud.nacos.password': password,
      },
    },
    {
      app: 'dubbo-boot',
      name: 'dubbo',
      port: DUBBO_PORT,
      inJar: {
        'dubbo.registry.address': `nacos://${server.address}?username=${username}&password=${password}`,
        'lab.provides': 'a',
      },
    },
  ];

  await Promise.all(
    apps.map(async ({ app, name, port, inJar }) => {
      const manifest = await javaApp(app, { name, jar: await jarWith(app, inJar) });
      expect(manifest).not.toMatch(/PRESTOP_(NACOS|USERNAME)/);
      const pod = await start(namespace, name, manifest);
      const instance = { service: name, ip: ipOf(pod), port };
      await eventually(`${name} to be listed`, () => operator.isVisible(instance));
      const log = namespace.log(pod, SIDECAR, { follow: true });
      const stopped = watchStop(namespace, pod, JAVA_EXIT);

      await namespace.kubectl(['scale', `deployment/${name}`, '--replicas=0']);

      expect((await stopped()).registrationCount).toBeGreaterThan(0);
      expect(await log).not.toContain(password);
      await expectNoOverride(operator, instance);
    }),
  );
});
