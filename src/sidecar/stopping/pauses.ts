import type { Caller } from '../callers/holds.ts';

/** A silence that began long before the hook says nothing about a caller's rhythm. */
const LOOK_BACK_MS = 5_000;

/** Learns each caller's rhythm from one sample to the next. */
export class Pauses {
  private readonly byAddress = new Map<string, { readonly lastSentAt: number; readonly longestMs: number }>();
  private sampledAt = -Infinity;

  constructor(private readonly startedAt: number) {}

  of(address: string): number {
    return this.byAddress.get(address)?.longestMs ?? 0;
  }

  note(callers: readonly Caller[], sampledAt: number): void {
    for (const { address, lastSentAt } of callers) {
      if (lastSentAt === undefined) continue;
      const earlier = this.byAddress.get(address);
      const hasResumed =
        earlier !== undefined &&
        lastSentAt > this.sampledAt &&
        earlier.lastSentAt > this.startedAt - LOOK_BACK_MS;
      const pauseMs = hasResumed ? this.sampledAt - earlier.lastSentAt : 0;
      this.byAddress.set(address, { lastSentAt, longestMs: Math.max(earlier?.longestMs ?? 0, pauseMs) });
    }
    this.sampledAt = sampledAt;
  }
}
