import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { messageOf } from '../errors.ts';
import { UsageError } from '../settings/parse.ts';

export interface Whereabouts {
  readonly kubeconfig?: string;
  readonly context?: string;
}

/** Finds the cluster as kubectl does. The client's own way refuses missing files and repeated names. */
export function loadKubeconfig({ kubeconfig, context }: Whereabouts): KubeConfig {
  const usual = (process.env.KUBECONFIG || join(homedir(), '.kube', 'config')).split(delimiter);
  const parts = (kubeconfig === undefined ? usual.filter(existsSync) : [kubeconfig]).map(readKubeconfig);
  const config = new KubeConfig();
  if (parts.length === 0 && process.env.KUBERNETES_SERVICE_HOST) config.loadFromCluster();
  else {
    config.loadFromOptions({
      clusters: parts.flatMap(({ clusters }) => clusters),
      users: parts.flatMap(({ users }) => users),
      contexts: parts.flatMap(({ contexts }) => contexts),
      currentContext: context ?? parts.map(({ currentContext }) => currentContext).find(Boolean),
    });
  }
  if (config.getCurrentCluster()) return config;
  const names = config.contexts.map(({ name }) => name).join(', ');
  throw new UsageError(
    names
      ? `pass --context with one of: ${names}`
      : 'there is no kubeconfig: set KUBECONFIG, or pass --kubeconfig',
  );
}

function readKubeconfig(file: string): KubeConfig {
  const config = new KubeConfig();
  try {
    config.loadFromFile(file);
  } catch (error) {
    // Further lines quote the file, which holds credentials.
    throw new UsageError(`cannot read the kubeconfig ${file}: ${messageOf(error).split('\n', 1)[0]}`);
  }
  // The client takes http:// only with this, and kubectl always.
  config.clusters = config.clusters.map((cluster) =>
    cluster.server.startsWith('http:') ? { ...cluster, skipTLSVerify: true } : cluster,
  );
  return config;
}
