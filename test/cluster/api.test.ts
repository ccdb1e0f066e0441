import { writeFile } from 'node:fs/promises';
import { expect, onTestFinished, test, vi } from 'vitest';
import { namespace } from '../../lab/cluster/objects.ts';
import { until } from '../../lab/wait.ts';
import { Api, pathOf } from '../../src/cluster/api.ts';
import { issue } from '../../src/cluster/certificates/certificate.ts';
import { loadKubeconfig } from '../../src/cluster/kubeconfig.ts';
import { startCluster } from './support.ts';

const NAMESPACES = pathOf('namespaces');

async function watching() {
  const { cluster, api } = await startCluster();
  const stop = new AbortController();
  onTestFinished(() => stop.abort());
  const resourceVersion = await api.each(NAMESPACES, () => {});
  const next = api.watch(NAMESPACES, { resourceVersion }, stop.signal).next();
  next.catch(() => {});
  await until('the watch', () => cluster.watchCount === 1);
  return { cluster, stop, next };
}

test('a watch gives a change that comes later', async () => {
  const { cluster, next } = await watching();
  const object = cluster.put('namespaces', namespace('late'));
  expect((await next).value).toEqual({ type: 'ADDED', object });
});

test.for(['its signal aborts', 'its connection breaks'])('a watch fails when %s', async (cause) => {
  const { cluster, stop, next } = await watching();
  if (cause === 'its signal aborts') stop.abort();
  else cluster.breakConnections();
  await expect(next).rejects.toThrow(/aborted|hang up/);
  await until('the server to see the end', () => cluster.watchCount === 0);
});

test('a replaced certificate authority is used from the next login', async () => {
  vi.useFakeTimers({ toFake: ['performance'] });
  onTestFinished(() => void vi.useRealTimers());
  const { cluster } = await startCluster();
  const config = loadKubeconfig(cluster);
  const [{ caData, ...rest }] = config.clusters;
  const caFile = `${cluster.kubeconfig}.ca`;
  config.clusters = [{ ...rest, caFile }];
  const api = new Api(config);

  await writeFile(caFile, (await issue('other', Date.now())).cert);
  await expect(api.list(NAMESPACES)).rejects.toThrow('certificate');
  await writeFile(caFile, atob(caData!));
  vi.advanceTimersByTime(31_000);
  expect(await api.list(NAMESPACES)).toHaveLength(1);
});
