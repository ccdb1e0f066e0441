import pLimit from 'p-limit';
import type { Clock } from './model/ports.ts';

/** Enough to withdraw hundreds of registrations in a second, few enough to bound the memory of replies. */
export const REGISTRY_CALLS_AT_ONCE = 8;

const TICK_MS = 1_000;
/** A timer may fire a little early, and must not be set for the same tick again. */
const EARLY_MS = 50;

const ticks = new WeakMap<Clock, Promise<void>>();

export function untilTickMs(clock: Clock): number {
  return TICK_MS + EARLY_MS - ((clock.now() + EARLY_MS) % TICK_MS);
}

/**
 * Resolves at the next whole second. Routines share one timer, since waking is most of an idle sidecar's work.
 * They check their signal afterwards: listening to it would cost more than the timer does.
 */
export function untilTick(clock: Clock): Promise<void> {
  return ticks.getOrInsertComputed(clock, async () => {
    await clock.sleep(untilTickMs(clock));
    ticks.delete(clock);
  });
}

/** Wakes sleepers when something that they depend on has changed. */
export class Bell {
  private readonly sleepers = new Set<() => void>();

  constructor(private readonly clock: Clock) {}

  ring(): void {
    for (const wake of this.sleepers) wake();
  }

  async wait(ms: number): Promise<void> {
    const done = new AbortController();
    await this.waitAtMostFor(this.clock.sleep(ms, done.signal));
    done.abort(null);
  }

  async waitAtMostFor(limit: Promise<void>): Promise<void> {
    const { promise, resolve } = Promise.withResolvers<void>();
    this.sleepers.add(resolve);
    await Promise.race([promise, limit]);
    this.sleepers.delete(resolve);
  }
}

/** The work's result, or undefined if the time is up first. The work is not cancelled. */
export async function within<T>(clock: Clock, ms: number, work: Promise<T>): Promise<T | undefined> {
  const done = new AbortController();
  const timeUp = clock.sleep(ms, done.signal).then(() => undefined);
  return Promise.race([work, timeUp]).finally(() => done.abort(null));
}

/** Does all the work even if some of it fails, then rejects with the first failure. */
export async function inParallel<T>(items: Iterable<T>, work: (item: T) => Promise<unknown>): Promise<void> {
  const limit = pLimit(REGISTRY_CALLS_AT_ONCE);
  const results = await Promise.allSettled(Array.from(items, (item) => limit(work, item)));
  const failure = results.find((result) => result.status === 'rejected');
  if (failure) throw failure.reason;
}
