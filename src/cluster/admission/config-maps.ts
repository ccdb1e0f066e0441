import type { V1Pod } from '@kubernetes/client-node';
import type { Fields } from '../../manifest/values.ts';
import { Surroundings } from '../../manifest/workload/surroundings.ts';
import { pathOf, type Api } from '../api.ts';

/** Well within the time that the API server gives a webhook. */
const TIMEOUT_MS = 2_000;
const MAX_CONFIG_MAPS = 20;
/** It is in nearly every pod, and says nothing about the app. */
const ROOT_CA = 'kube-root-ca.crt';

/** The pod's ConfigMaps, as if they stood in its manifest. One that cannot be read counts as not given. */
export async function configMapsOf(api: Api, { metadata, spec }: V1Pod): Promise<Surroundings> {
  const namespace = metadata?.namespace;
  const references = [
    ...(spec?.containers ?? []).flatMap(({ env, envFrom }) => [
      ...(envFrom ?? []).map(({ configMapRef }) => configMapRef),
      ...(env ?? []).map(({ valueFrom }) => valueFrom?.configMapKeyRef),
    ]),
    ...(spec?.volumes ?? []).map(({ configMap }) => configMap),
  ];
  const names = new Set(
    references.flatMap((each) => (each?.name && each.name !== ROOT_CA ? [each.name] : [])),
  );
  const reads = [...names].slice(0, MAX_CONFIG_MAPS).map(async (name) => {
    const path = pathOf(`configmaps/${encodeURIComponent(name)}`, namespace);
    const value = await api.json<Fields>(path, { timeoutMs: TIMEOUT_MS }).catch(() => undefined);
    return value ? [{ kind: 'ConfigMap', name, namespace, value }] : [];
  });
  return new Surroundings((await Promise.all(reads)).flat());
}
