/** Whether `kubectl drain` of any one node leaves a workload's callers an instance. */
import type { V1Pod, V1PodDisruptionBudget } from '@kubernetes/client-node';
import { selects } from '../../manifest/workload/selector.ts';
import type { Owner } from '../pods.ts';

/** `if replaced`: the last instance waits for a new pod, as long as its grace period allows. */
export type Drain = 'safe' | 'if replaced' | 'unsafe' | 'unknown';

/** These start a new pod while the old one is still stopping. */
const REPLACING_KINDS = ['Deployment', 'ReplicaSet', 'Rollout', 'CloneSet'];

/** `serving` are the pods that callers can reach now. */
export function drainOf(
  { kind, namespace }: Owner,
  serving: readonly V1Pod[],
  budgets: readonly V1PodDisruptionBudget[],
): Drain {
  const nodes = new Set(serving.map(({ spec }) => spec?.nodeName));
  // A drain leaves a DaemonSet's pods alone.
  if (nodes.size !== 1 || kind === 'DaemonSet') return 'safe';
  const keepsOne = ({ metadata, spec, status }: V1PodDisruptionBudget): boolean =>
    metadata?.namespace === namespace &&
    serving.every((pod) => selects(spec?.selector, pod.metadata?.labels ?? {})) &&
    (status?.disruptionsAllowed ?? Infinity) < serving.length;
  if (budgets.some(keepsOne)) return 'safe';
  return REPLACING_KINDS.includes(kind) ? 'if replaced' : 'unsafe';
}
