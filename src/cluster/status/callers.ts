/** The callers that make others wait, by workload. Pure. */
import type { V1Pod } from '@kubernetes/client-node';
import { groupBy } from '../../collections.ts';
import { keyOf, ownerOf } from '../pods.ts';
import { protectionOf } from '../protection.ts';
import type { Survey } from './survey.ts';

/** A hook is held for about this long anyway. */
const FAST_MS = 2_000;

export interface SlowCaller {
  /** namespace/Kind/name, or an address that is no pod's. */
  readonly caller: string;
  /** Its longest hold of one pod, and the sum over all the pods that it holds. */
  readonly holdMs: number;
  readonly totalMs: number;
  readonly holds: readonly string[];
  readonly reason: string;
  readonly fix?: string;
}

/** The most costly first. */
export function slowCallersOf({ answers, podAt, labelled }: Survey): SlowCaller[] {
  const waits = [...answers].flatMap(([provider, { plan }]) =>
    (plan?.callers ?? [])
      .filter(({ holdMs }) => holdMs > FAST_MS)
      .map((hold) => {
        const pod = podAt.get(hold.address);
        return { ...hold, provider, pod, caller: pod ? keyOf(ownerOf(pod)) : hold.address };
      }),
  );
  waits.sort((one, other) => other.holdMs - one.holdMs);

  const fixFor = (pod: V1Pod | undefined, agent = ''): string | undefined => {
    // The starter, which makes a caller fast, is for the JVM.
    if (!pod || !agent.includes('Java')) return undefined;
    const { result, why } = protectionOf(pod, labelled?.has(ownerOf(pod).namespace) ?? false);
    if (result === 'opted-out') return 'remove its opt-out and restart it, or add the starter to its build';
    return result === 'present' || result === 'not-needed' ? undefined : why;
  };
  const callers = [...groupBy(waits, ({ caller }) => caller)].map(([caller, own]) => {
    const [longest] = own;
    // A pod waits for all of a caller's replicas at once.
    const byProvider = [...groupBy(own, ({ provider }) => provider)];
    return {
      caller,
      holdMs: longest.holdMs,
      totalMs: byProvider.reduce((sum, [, [wait]]) => sum + wait.holdMs, 0),
      holds: [...new Set(byProvider.map(([provider]) => keyOf(ownerOf(provider))))].sort(),
      reason: longest.reason,
      fix: fixFor(longest.pod, longest.agent) ?? longest.advice,
    };
  });
  return callers.sort((one, other) => other.totalMs - one.totalMs || one.caller.localeCompare(other.caller));
}
