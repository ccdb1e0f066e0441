// The webhook over 10,000 reviews, and `status` on 10 and 1,000 pods. The API server and the pods are simulated, on loopback.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { createServer, type Server } from 'node:http';
import { Agent } from 'node:https';
import { SimulatedApi } from '../lab/cluster/api-server.ts';
import * as objects from '../lab/cluster/objects.ts';
import { startWebhook } from '../lab/cluster/webhook.ts';
import { command } from '../lab/containers/command.ts';
import { listen } from '../lab/ports.ts';

const REVIEWS = Number(process.env.REVIEWS ?? 10_000);
const PODS_PER_WORKLOAD = 10;
const SILENT_EVERY = 50;
/** A real plan may watch a connection for this long. */
const PLAN_MS = 1_300;

const probe = { httpGet: { path: '/actuator/health', port: 8080 }, periodSeconds: 5 };
const variables = Array.from({ length: 30 }, (_, index) => ({
  name: `SETTING_${index}`,
  value: `value-${index}`,
}));
const app = {
  env: [...objects.NACOS_ENV, ...variables],
  envFrom: [{ configMapRef: { name: 'common' } }],
  readinessProbe: probe,
  livenessProbe: probe,
  lifecycle: { preStop: { exec: { command: ['sh', '-c', 'sleep 30'] } } },
};

const api = await SimulatedApi.start();
api.put('mutatingwebhookconfigurations', objects.configuration());
api.put('namespaces', objects.namespace('shop'));
api.put('configmaps', { metadata: { name: 'common', namespace: 'shop' }, data: { TZ: 'Asia/Shanghai' } });

async function measureReviews() {
  const { child, call } = await startWebhook(api);
  const residentMib = () =>
    Math.round(Number(/VmRSS:\s+(\d+)/.exec(readFileSync(`/proc/${child.pid}/status`, 'utf8'))![1]) / 1024);
  const agent = new Agent({ keepAlive: true });
  async function timed(body: string, options = {}) {
    const startedAt = performance.now();
    const answer = await call(body, { agent, ...options });
    return { ...answer, ms: performance.now() - startedAt };
  }

  const times = [];
  const memory = [residentMib()];
  for (let index = 1; index <= REVIEWS; index++) {
    const { body, ms } = await timed(objects.reviewOf(objects.newPod(`service-${index}`, { app })));
    assert(JSON.parse(body).response.patch);
    times.push(ms);
    if (index % (REVIEWS / 10) === 0) memory.push(residentMib());
  }
  times.sort((a, b) => a - b);
  const at = (share: number) => `${times[Math.ceil(share * REVIEWS) - 1].toFixed(1)} ms`;
  console.log(
    `${REVIEWS} reviews, each with a ConfigMap: median ${at(0.5)}, 99th percentile ${at(0.99)}, longest ${at(1)}`,
  );
  console.log(`resident MiB at the start and after each tenth: ${memory.join(' ')}`);
  for (const [what, options] of Object.entries({
    malformed: {},
    oversized: { headers: { 'content-length': 2 ** 30 } },
  })) {
    const { status, ms } = await timed('{', options);
    console.log(`${what}: ${status} after ${ms.toFixed(1)} ms`);
  }
  await child.stop('SIGKILL');
}

const servers: Server[] = [];

/** Adds pods until there are this many. */
async function measureStatus(podCount: number) {
  const ipOf = (index: number) => `127.77.${Math.floor(index / 250)}.${(index % 250) + 1}`;
  const silentCount = Math.floor(podCount / SILENT_EVERY);
  for (let index = servers.length; index < podCount; index++) {
    const callers = Array.from({ length: 20 }, (_, each) =>
      objects.slowCaller(ipOf((index + each * 37) % podCount)),
    );
    const server = createServer((_, response) => {
      if (index % SILENT_EVERY !== SILENT_EVERY - 1)
        setTimeout(() => response.end(JSON.stringify(objects.plan({ callers }))), PLAN_MS);
    });
    servers.push(server);
    const pod = objects.newPod(`service-${Math.floor(index / PODS_PER_WORKLOAD)}`, { app });
    const defaults = { listen: `${await listen(server, ipOf(index))}` };
    api.put('pods', objects.running(objects.withSidecar(pod, defaults), ipOf(index), `node-${index % 30}`));
  }

  const startedAt = performance.now();
  const args = ['dist/main.js', 'status', '--json', `--kubeconfig=${api.kubeconfig}`];
  const { stdout } = await command(process.execPath, args).catch((failed) => failed);
  const tookS = ((performance.now() - startedAt) / 1000).toFixed(1);
  const { workloads } = JSON.parse(stdout);
  assert.equal(workloads.length, podCount / PODS_PER_WORKLOAD);
  assert.equal(workloads.filter(({ losesRequests }) => losesRequests === null).length, silentCount);
  console.log(
    `status of ${podCount} pods that answer after ${PLAN_MS} ms, ${silentCount} of them never: ${tookS} s`,
  );
}

await measureReviews();
for (const podCount of [10, 1_000]) await measureStatus(podCount);
for (const server of servers) server.close().closeAllConnections();
await api.close();
