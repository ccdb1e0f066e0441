/** Holds allow for a push and a request that travel at the usual speed. This adds time when they may not. Pure. */
import { seconds } from '../../duration.ts';
import type { Caller } from './holds.ts';

/** Two JVMs that start on two cores stay well below this. */
const USUAL_DELAY_MS = 250;
/** An answer may include a login, or cross a region. */
const USUAL_NACOS_MS = 500;
/** A push or a request passes several threads, and each may wait as long. */
const MARGINS_PER_DELAY = 4;
const MAX_MARGIN_MS = 5_000;

/** The longest of each kind in one shutdown. */
export interface SeenDelays {
  /** How late a timer of the sidecar ran. */
  readonly ownMs: number;
  /** How long Nacos took to answer while the push may have been under way. */
  readonly nacosMs: number;
}

export interface Margin {
  readonly extraMs: number;
  readonly reason: string;
}

/** Undefined without a sign of overload. */
export function marginFor(caller: Caller, { ownMs, nacosMs }: SeenDelays): Margin | undefined {
  const signs = [
    { delayMs: ownMs, usualMs: USUAL_DELAY_MS, what: 'this sidecar was held up for' },
    { delayMs: caller.answerMs ?? 0, usualMs: USUAL_DELAY_MS, what: 'its sidecar took' },
    // One that has acknowledged has had its push.
    { delayMs: caller.hasAcknowledged ? 0 : nacosMs, usualMs: USUAL_NACOS_MS, what: 'Nacos took' },
  ];
  const [worst] = signs
    .filter(({ delayMs, usualMs }) => delayMs > usualMs)
    .sort((a, b) => b.delayMs - a.delayMs);
  if (worst === undefined) return undefined;
  const { delayMs, what } = worst;
  const extraMs = delayMs + Math.min(delayMs * MARGINS_PER_DELAY, MAX_MARGIN_MS);
  return { extraMs, reason: `${seconds(extraMs)} more for overload, since ${what} ${seconds(delayMs)}` };
}
