/** How a pod's grace period is spent: the withdrawal, the hold, the last silence, and the app's drain. */
import { seconds } from '../duration.ts';

export const GRPC_DELIVERY_MS = 1_000;
/** A UDP push may be lost, and the client then polls after 10 s. */
export const UDP_DELIVERY_MS = 11_000;
/** Spring Cloud LoadBalancer's, the longest of the stock callers. */
export const DEFAULT_CACHE_MS = 35_000;
/** Room for the hook to arrive and for Nacos to show the withdrawal. */
const WITHDRAW_MS = 2_000;
/** Kept back from the deadline: the hook arrives a little after the grace period has begun. */
const DEADLINE_MARGIN_MS = 300;

export interface Timing {
  readonly drainTimeMs: number;
  readonly minHoldMs: number;
  readonly quietMs: number;
  readonly callerCacheMs?: number;
  readonly isCallerOnly: boolean;
}

export interface Schedule extends Timing {
  readonly gracePeriodMs: number;
}

/** The grace period that fits this hold, by default that of the slowest stock caller. Whole seconds. */
export function fittingGracePeriodMs(
  { drainTimeMs, minHoldMs, quietMs, callerCacheMs = DEFAULT_CACHE_MS }: Timing,
  holdMs: number = UDP_DELIVERY_MS + callerCacheMs,
): number {
  return Math.ceil((WITHDRAW_MS + Math.max(holdMs, minHoldMs) + quietMs + drainTimeMs) / 1000) * 1000;
}

/** Why `serve` refuses this schedule, if it does. It takes less than what fits: not every pod has slow callers. */
export function whyTooShort(schedule: Schedule): string | undefined {
  const { gracePeriodMs, drainTimeMs, minHoldMs, quietMs, callerCacheMs, isCallerOnly } = schedule;
  const stockMs = GRPC_DELIVERY_MS + (callerCacheMs ?? DEFAULT_CACHE_MS + WITHDRAW_MS);
  const holdMs = Math.max(isCallerOnly ? 0 : stockMs, minHoldMs);
  const [neededMs, what] =
    quietMs > holdMs ? [quietMs + WITHDRAW_MS, 'wait for --quiet'] : [holdMs, 'hold callers for'];
  if (budgetMs(schedule) >= neededMs) return undefined;
  return (
    `--grace-period ${seconds(gracePeriodMs)} cannot ${what} ${seconds(Math.max(holdMs, quietMs))} and keep ` +
    `--drain-time ${seconds(drainTimeMs)}: ${howToFit(schedule)}`
  );
}

export function howToFit(timing: Timing, holdMs?: number): string {
  const fitting = seconds(fittingGracePeriodMs(timing, holdMs));
  return `raise --grace-period and terminationGracePeriodSeconds to ${fitting} or more`;
}

/** The time from the hook to the deadline. */
export function budgetMs({ gracePeriodMs, drainTimeMs }: Schedule): number {
  return gracePeriodMs - drainTimeMs;
}

/** The longest that a hook is held. */
export function longestHoldMs(schedule: Schedule): number {
  return Math.max(budgetMs(schedule) - DEADLINE_MARGIN_MS, 0);
}

/** By this time after a hook, an app that still listens is not being stopped. */
export function overdueMs({ gracePeriodMs }: Schedule): number {
  return 2 * gracePeriodMs;
}
