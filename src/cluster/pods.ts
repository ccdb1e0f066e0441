/** What the webhook and `status` read from a live pod. */
import type { V1ContainerStatus, V1OwnerReference, V1Pod } from '@kubernetes/client-node';

export const LABEL = 'nacos-prestop';
export const LABELLED = { labelSelector: `${LABEL}=enabled` };

/** The object that a person edits to change a pod. */
export interface Owner {
  readonly namespace: string;
  readonly kind: string;
  readonly name: string;
}

/** A ReplicaSet is named after its owner, with the hash that its pods carry in this label. */
const HASH_LABELS = { Deployment: 'pod-template-hash', Rollout: 'rollouts-pod-template-hash' };

export function controllerOf({ metadata }: Pick<V1Pod, 'metadata'>): V1OwnerReference | undefined {
  return metadata?.ownerReferences?.find(({ controller }) => controller);
}

export function ownerOf(pod: V1Pod): Owner {
  const { namespace = '', name, generateName, labels } = pod.metadata ?? {};
  const controller = controllerOf(pod);
  if (!controller) return { namespace, kind: 'Pod', name: name ?? generateName ?? '' };
  for (const [kind, label] of Object.entries(HASH_LABELS)) {
    const suffix = `-${labels?.[label]}`;
    if (controller.kind === 'ReplicaSet' && controller.name.endsWith(suffix))
      return { namespace, kind, name: controller.name.slice(0, -suffix.length) };
  }
  return { namespace, kind: controller.kind, name: controller.name };
}

export function keyOf({ namespace, kind, name }: Owner): string {
  return `${namespace}/${kind}/${name}`;
}

export function hasEnded({ status }: V1Pod): boolean {
  return status?.phase === 'Succeeded' || status?.phase === 'Failed';
}

export function isLive(pod: V1Pod): boolean {
  return !hasEnded(pod) && !pod.metadata?.deletionTimestamp;
}

export function isReady({ status }: V1Pod): boolean {
  return status?.conditions?.some(({ type, status: value }) => type === 'Ready' && value === 'True') ?? false;
}

/** The addresses that stand for this pod and no other. */
export function ownAddressesOf(pod: V1Pod): string[] {
  if (pod.spec?.hostNetwork || hasEnded(pod)) return [];
  return (pod.status?.podIPs ?? []).map(({ ip }) => ip);
}

export function containerStatusesOf({ status }: V1Pod): V1ContainerStatus[] {
  return [...(status?.initContainerStatuses ?? []), ...(status?.containerStatuses ?? [])];
}
