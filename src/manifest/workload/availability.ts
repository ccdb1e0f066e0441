/** Whether a workload keeps an instance running while its pods are replaced. */
import { valueAt, type Path } from '../values.ts';
import type { Workload } from './workload.ts';

const SCALED_KINDS = [
  'Deployment',
  'StatefulSet',
  'ReplicaSet',
  'ReplicationController',
  'Rollout',
  'CloneSet',
];

/** Undefined for a kind that has no such count. */
export function replicasOf({ kind, value }: Workload): number | undefined {
  return SCALED_KINDS.includes(kind) ? Number(valueAt(value, ['spec', 'replicas']) ?? 1) : undefined;
}

/** The setting by which a rollout may stop every pod before a new one is ready. */
export function stopsAllAtOnce(workload: Workload): Path | undefined {
  const replicas = replicasOf(workload) ?? 0;
  const strategy = [
    'spec',
    workload.kind === 'StatefulSet' || workload.kind === 'CloneSet' ? 'updateStrategy' : 'strategy',
  ];
  if (valueAt(workload.value, [...strategy, 'type']) === 'Recreate') return [...strategy, 'type'];
  return [['rollingUpdate'], ['canary'], []]
    .map((inner) => [...strategy, ...inner, 'maxUnavailable'])
    .find((path) => replicas > 0 && podsIn(valueAt(workload.value, path), replicas) >= replicas);
}

/** A count, or a percentage, which Kubernetes rounds down here. */
function podsIn(amount: unknown, replicas: number): number {
  if (typeof amount === 'number') return amount;
  return typeof amount === 'string' && amount.endsWith('%')
    ? Math.floor((parseInt(amount) * replicas) / 100)
    : 0;
}
