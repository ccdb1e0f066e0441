/** Whether a pod that is not stopping should be in Nacos. */
import { findCover, type CountsOn } from './cover.ts';
import type { Knowledge } from './knowledge.ts';

/** An app that has listened for this long is no longer just starting. */
const STUCK_MS = 60_000;
const LOOK_MS = 5_000;

export type OutReason = 'starting' | 'unready' | 'offline';

const isReadySibling: CountsOn = (sibling) =>
  sibling === 'none' || (sibling !== 'silent' && sibling.isReady && sibling.stop === undefined);

/**
 * Why the pod should be out, given why it is out now. Unreadiness never empties a service: a pod leaves only
 * for a sibling that passes its probe at this moment, so replicas that fail together all stay.
 */
export async function reasonToBeOut(
  known: Knowledge,
  now: OutReason | undefined,
): Promise<OutReason | undefined> {
  const { readiness, app, world } = known;
  if (readiness.isReady) return undefined;
  const isStuck =
    readiness.hasStarted && app.look(LOOK_MS).listens === 'yes' && world.clock.now() - app.since > STUCK_MS;
  if (now === 'starting' && !isStuck) return now;

  const covers = await findCover(known, isReadySibling).catch(() => undefined);
  if (readiness.isReady) return undefined;
  if (covers === undefined || covers.length === 0) return now;
  // A bad release may bring a service of its own, which is no reason to let it take the calls of the others.
  if (now === 'starting') return covers.some(({ isCovered }) => isCovered) ? now : undefined;
  return covers.every(({ isCovered }) => isCovered) ? 'unready' : undefined;
}
