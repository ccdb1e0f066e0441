import { expect, test } from 'vitest';
import { configuration } from '../../lab/cluster/objects.ts';
import { allowing } from '../../src/cluster/api.ts';
import { CertificateKeeper } from '../../src/cluster/certificates/keeper.ts';
import { silent, startCluster } from './support.ts';

const DAY_MS = 86_400_000;

async function twoReplicas() {
  const { cluster, api } = await startCluster();
  let now = Date.now();
  const clock = { now: () => now, epoch: () => now, sleep: async () => {} };
  const replicas = [1, 2].map(() => new CertificateKeeper({ api, clock, log: silent, serve() {} }));
  const bundle = () =>
    atob(cluster.all('mutatingwebhookconfigurations')[0].webhooks[0].clientConfig.caBundle);
  const served = () => replicas.map((replica) => replica.served?.cert);

  /** Both work at the same instant. Neither may ever serve what the API server does not trust. */
  async function after(ms: number) {
    now += ms;
    for (let round = 0; round < 3; round++) {
      await Promise.all(replicas.map((replica) => replica.reconcile().catch(allowing(409))));
      for (const cert of served().filter(Boolean)) expect(bundle()).toContain(cert);
    }
    expect(served()).toEqual([expect.any(String), served()[0]]);
    return served()[0];
  }
  return { cluster, after, bundle, first: await after(0) };
}

test('replicas that start together agree, and then write nothing', async () => {
  const { cluster, after, bundle, first } = await twoReplicas();
  expect(bundle()).toBe(first);
  cluster.requests.length = 0;
  expect(await after(200 * DAY_MS)).toBe(first);
  expect(cluster.requests.filter((request) => !request.startsWith('GET'))).toEqual([]);
});

test.each([
  ['grown old', 250 * DAY_MS, () => {}],
  ['been deleted', DAY_MS, (cluster, secret) => cluster.delete('secrets', secret)],
  [
    'been damaged',
    DAY_MS,
    (cluster, secret) => cluster.put('secrets', { ...secret, data: { 'tls.crt': 'eA==' } }),
  ],
])('when the certificate has %s, a new one is trusted before it is served', async (_, ms, harm) => {
  const { cluster, after, bundle, first } = await twoReplicas();
  harm(cluster, cluster.all('secrets')[0]);
  expect(await after(ms)).toBe(first);
  const second = await after(10_000);
  expect(second).not.toBe(first);
  expect(bundle()).toBe(first + second);
  await after(DAY_MS);
  expect(bundle()).toBe(second);
});

test('a configuration that was replaced gets the same certificate back', async () => {
  const { cluster, after, bundle, first } = await twoReplicas();
  cluster.put('mutatingwebhookconfigurations', configuration());
  expect([await after(0), bundle()]).toEqual([first, first]);
});
