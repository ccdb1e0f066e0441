import { replicasOf, stopsAllAtOnce } from '../workload/availability.ts';
import type { Surroundings } from '../workload/surroundings.ts';
import type { Workload } from '../workload/workload.ts';
import type { Fault } from './finding.ts';

/** A hold cannot help the callers of a service that has no instance left. */
export function* availabilityFaults(workload: Workload, surroundings: Surroundings): Generator<Fault> {
  const replicas = replicasOf(workload);
  if (replicas === undefined || replicas === 0) return;
  const strategyPath = stopsAllAtOnce(workload);
  if (strategyPath) {
    yield {
      rule: 'stops-all-at-once',
      path: strategyPath,
      cause: 'a rollout may stop every pod before a new one is ready, and leave the service with no instance',
      fix: 'use a rolling update with maxUnavailable 0',
    };
  }
  if (replicas === 1 && !surroundings.isScaled(workload)) {
    yield {
      rule: 'one-replica',
      path: ['spec', 'replicas'],
      cause: 'a drain stops the only pod, which can wait for its replacement only within its grace period',
      fix: 'run two replicas or more',
    };
  } else if (!surroundings.hasDisruptionBudget(workload)) {
    yield {
      rule: 'no-disruption-budget',
      path: ['spec', 'replicas'],
      cause: 'no PodDisruptionBudget in the input covers these pods, so a drain may stop them all at once',
      fix: 'add one with maxUnavailable 1, or give check the file that has it',
    };
  }
}
