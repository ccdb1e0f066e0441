import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, onTestFinished, test } from 'vitest';
import { namespace, newPod, running, withSidecar } from '../../lab/cluster/objects.ts';
import { until } from '../../lab/wait.ts';
import { systemClock } from '../../src/clock.ts';
import { WebhookMetrics } from '../../src/cluster/metrics.ts';
import { keepVerdicts, pastVerdicts } from '../../src/cluster/verdicts/events.ts';
import { PodWatch } from '../../src/cluster/verdicts/pod-watch.ts';
import { verdictOf } from '../../src/cluster/verdicts/verdict.ts';
import { leaveTerminationMessage } from '../../src/server/termination-message.ts';
import { shellHook } from '../manifest/support.ts';
import { silent, startCluster } from './support.ts';

const AT = '2027-01-04T10:00:00Z';
const folder = mkdtempSync(join(tmpdir(), 'verdicts-'));
afterAll(() => rmSync(folder, { recursive: true }));

const report = (outcome: string) => ({
  outcome,
  heldMs: 36_600,
  phases: { withdrawMs: 600, holdMs: 36_000, signalMs: 0 },
  callers: [{ address: '10.0.0.9', holdMs: 36_000, reason: 'it caches' }],
  warnings: ['no route'],
});

function messageFor(outcome: string, at = AT): string {
  const file = join(folder, 'termination-log');
  writeFileSync(file, 'x'.repeat(5000));
  leaveTerminationMessage(report(outcome), Date.parse(at), file);
  return readFileSync(file, 'utf8');
}

const orders = () => running(withSidecar(newPod('orders')), '10.0.0.1');

function ended(pod, sidecar: object, app = {}, lastState = {}) {
  const state = (more: object) => ({ terminated: { exitCode: 0, startedAt: AT, finishedAt: AT, ...more } });
  const initContainerStatuses = [{ name: 'nacos-prestop', state: state(sidecar), lastState }];
  return {
    ...pod,
    status: {
      phase: 'Failed',
      initContainerStatuses,
      containerStatuses: [{ name: 'app', state: state(app) }],
    },
  };
}

test('outside Kubernetes no termination message is made', () => {
  leaveTerminationMessage(report('clean'), 0, join(folder, 'missing'));
  expect(existsSync(join(folder, 'missing'))).toBe(false);
});

const clean = { message: messageFor('clean') };
const FIRST_FORMAT = `{"summary":"shutdown clean after 2s","outcome":"clean","heldMs":2000,"at":"${AT}"}`;

test.each([
  ['clean', 'shutdown clean after 36.6s', ended(orders(), clean, { exitCode: 143 })],
  ['clean', 'shutdown clean after 2s', ended(orders(), { message: FIRST_FORMAT })],
  ['clean', 'shutdown clean', ended(orders(), {}, {}, { terminated: clean })],
  ['deadline', 'raise the grace period', ended(orders(), { message: messageFor('deadline') })],
  ['unconfirmed', 'no route', ended(orders(), { message: messageFor('unconfirmed') })],
  ['killed', 'before it had drained', ended(orders(), clean, { exitCode: 137 })],
  ['killed', 'lack of memory', ended(orders(), clean, { exitCode: 137, reason: 'OOMKilled' })],
  ['no-report', 'code 137', ended(orders(), { exitCode: 137, message: '{"outcome":' })],
  ['no-report', 'code 137', ended(orders(), { exitCode: 137, message: messageFor('clean', '2027-01-01') })],
  ['no-report', 'deleted by force', orders()],
])('%s: %s', (outcome, text, pod) => {
  expect(verdictOf(pod, 'nacos-prestop')).toMatchObject({ outcome, text: expect.stringContaining(text) });
});

test('an app that never ran gets no verdict', () => {
  expect(verdictOf(ended(orders(), {}, { exitCode: 137, startedAt: null }), 'nacos-prestop')).toBeUndefined();
});

async function watched() {
  const { cluster, api } = await startCluster();
  const stop = new AbortController();
  onTestFinished(() => stop.abort());
  const clock = { ...systemClock, sleep: (_, signal) => systemClock.sleep(10, signal) };
  const replicas = [1, 2].map(() => {
    const metrics = new WebhookMetrics();
    const watch = new PodWatch({ api, clock, log: silent, metrics, defaults: {}, signal: stop.signal });
    void watch.run();
    return {
      watch,
      metrics: () => metrics.render({ unprotected: watch.unprotected, certificateExpiresAt: 0 }),
    };
  });
  await until('the watches', () => cluster.watchCount === 4);
  const events = (count: number) =>
    until('the Events', () => cluster.all('events').length >= count && cluster.all('events'));
  const shown = (line: string, is = true) =>
    Promise.all(
      replicas.map(({ metrics }) => until(line, async () => (await metrics()).includes(line) === is)),
    );
  return { cluster, api, replicas, events, shown };
}

test('two replicas write one Event on the Deployment, also across a broken watch and a failed write', async () => {
  const { cluster, api, replicas, events, shown } = await watched();
  const ownerReferences = [{ apiVersion: 'apps/v1', kind: 'Deployment', uid: 'its-uid', controller: true }];
  cluster.put('replicasets', { metadata: { name: 'orders-5d9f', namespace: 'shop', ownerReferences } });
  cluster.put('pods', running(newPod('legacy', { labels: { 'nacos-prestop': 'disabled' } }), '10.0.0.9'));
  const pod = cluster.put('pods', orders());
  await shown('workload="orders",outcome="deadline"} 0');

  let failures = 2;
  cluster.refuse = (request) => (request === 'POST events' && failures-- > 0 ? 500 : undefined);
  cluster.endWatches();
  cluster.delete('pods', cluster.put('pods', ended(pod, { message: messageFor('deadline') })));

  await until('both to have written', () => failures === -2);
  expect(await events(1)).toMatchObject([
    {
      type: 'Warning',
      reason: 'ShutdownDeadline',
      involvedObject: { kind: 'Deployment', name: 'orders', uid: 'its-uid' },
    },
  ]);
  expect(await pastVerdicts(api)).toMatchObject([
    {
      outcome: 'deadline',
      heldMs: 36_600,
      message: expect.stringContaining('10.0.0.9 is shop/Deployment/legacy'),
    },
  ]);
  await shown('workload="orders",outcome="deadline"} 1');
  for (const { watch } of [...replicas, ...replicas]) watch.sweep();
  await shown('workload="orders"', false);
});

test('pods with no sidecar are reported once their namespace has the label, until they have gone', async () => {
  const { cluster, events, shown } = await watched();
  const metadata = { namespace: 'later' };
  const missed = [1, 2].map((n) => cluster.put('pods', running(newPod('web', { metadata }), `10.0.0.${n}`)));
  cluster.put('pods', running(newPod('hooked', { metadata, app: shellHook('/stop.sh') }), '10.0.0.3'));
  cluster.put('pods', running(newPod('mysql', { metadata, app: { env: [] } }), '10.0.0.4'));
  cluster.put('pods', orders());
  await shown('workload="orders"');
  expect(cluster.all('events')).toEqual([]);

  cluster.put('namespaces', namespace('later'));
  await shown('workload="web",reason="missed"} 2');
  await shown('workload="hooked",reason="refused"} 1');
  await shown('mysql', false);
  await until('both Events', async () => {
    const text = (await events(2)).map(({ message }) => message).join();
    return text.includes('rollout restart deployment/web') && text.includes('nacos-prestop/replace-hook');
  });

  cluster.endWatches(true);
  for (const pod of missed) cluster.delete('pods', pod);
  await shown('workload="web"', false);
});

test("a day's verdicts are kept from expiring, ten a workload and bad ones first", async () => {
  const { cluster, api } = await startCluster();
  const put = (name: string, outcome: string, hoursAgo: number) =>
    cluster.put('events', {
      metadata: {
        name,
        namespace: 'shop',
        labels: { 'app.kubernetes.io/managed-by': 'nacos-prestop' },
        annotations: { 'nacos-prestop/verdict': `{"v":1,"outcome":"${outcome}"}` },
      },
      involvedObject: { kind: 'Deployment', name: 'orders' },
      lastTimestamp: new Date(Date.now() - hoursAgo * 3_600_000).toISOString(),
    });
  for (let hours = 1; hours <= 10; hours++) put(`clean-${hours}`, 'clean', hours);
  put('last-night', 'killed', 12);
  put('too-old', 'killed', 25);

  await keepVerdicts(api, Date.now());

  const dropped = cluster.all('events').filter(({ metadata }) => !metadata.annotations['nacos-prestop/kept']);
  expect(dropped.map(({ metadata }) => metadata.name)).toEqual(['clean-10', 'too-old']);
});
