import { messageOf } from '../../errors.ts';
import { longestHoldMs } from '../../model/grace-period.ts';
import { within } from '../../waiting.ts';
import type { Knowledge } from '../knowledge.ts';
import { outcomeOf, type Findings } from '../report.ts';
import { Holding, NOTHING_REGISTERED } from './holding.ts';
import type { Withdrawal } from './withdrawal.ts';

const NO_NACOS =
  'the pod connects to others, but shows no use of Nacos, so nothing was withdrawn: set --caller-only, or --nacos if it does register';

/** Waits for the callers of a withdrawn pod, at most until the deadline of a stop that began at `budgetFrom`. */
export async function holdCallers(
  known: Knowledge,
  withdrawal: Withdrawal,
  startedAt: number,
  budgetFrom = startedAt,
): Promise<Findings> {
  const { clock, policy } = known.world;
  const warnings: string[] = [];
  const holding = new Holding(known, withdrawal, startedAt);
  const waiting = new AbortController();
  // After a bug, the whole budget is the only wait that is sure to be long enough.
  const held = holding.wait(waiting.signal).then(
    () => true,
    (error: unknown) => new Promise<never>(() => warnings.push(messageOf(error))),
  );
  const hasLetGo = await within(clock, budgetFrom + longestHoldMs(policy) - clock.now(), held);
  waiting.abort();

  const { confirmedAt } = withdrawal;
  const withdrawnAt = Math.max(confirmedAt ?? clock.now(), startedAt);
  const found = {
    phases: { withdrawMs: withdrawnAt - startedAt, holdMs: clock.now() - withdrawnAt, signalMs: 0 },
    registrationCount: known.registrations.all.length,
    lastInstances: withdrawal.lastInstances,
  };
  try {
    const missed =
      confirmedAt === undefined ? undefined : holding.findsNothing ? NOTHING_REGISTERED : whyUnseen(known);
    const isEmptied = found.lastInstances.some((registration) => known.callers.hasAny(registration));
    const isConfirmed = confirmedAt !== undefined && !missed;
    return {
      ...found,
      outcome: outcomeOf({ isConfirmed, hasLetGo: hasLetGo === true, isEmptied }),
      holds: holding.verdict().holds,
      warnings: [...(missed ? [missed] : []), ...withdrawal.warnings, ...warnings],
    };
  } catch (error) {
    return { ...found, outcome: 'deadline', holds: [], warnings: [...withdrawal.warnings, messageOf(error)] };
  }
}

/** Waiting would not help here: a pod that cannot be withdrawn keeps its callers. */
export function whyUnseen({ world }: Knowledge): string | undefined {
  const { policy, app, registry, traffic } = world;
  const isGuess = !policy.isCallerOnly && app.report()?.registers === undefined && !registry.isInUse;
  return isGuess && (traffic.callsOut || policy.isShared) ? NO_NACOS : undefined;
}
