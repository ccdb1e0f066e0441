import { onTestFinished } from 'vitest';
import { SimulatedApi } from '../../lab/cluster/api-server.ts';
import { configuration, namespace } from '../../lab/cluster/objects.ts';
import { Api } from '../../src/cluster/api.ts';
import { loadKubeconfig } from '../../src/cluster/kubeconfig.ts';

export const silent = { debug() {}, info() {}, warn() {}, error() {} };

/** A cluster with the chart installed and the namespace `shop` labelled. */
export async function startCluster() {
  const cluster = await SimulatedApi.start();
  onTestFinished(() => cluster.close());
  cluster.put('mutatingwebhookconfigurations', configuration());
  cluster.put('namespaces', namespace('shop'));
  return { cluster, api: new Api(loadKubeconfig(cluster)) };
}
