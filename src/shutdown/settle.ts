import type { Pod } from './pod.ts';
import type { Listeners, Registration } from '../model/ports.ts';
import { inParallel } from '../waiting.ts';

const POLL_MS = 400;
const SLOW_POLL_MS = 2_000;
/** A wait that has gone on for a minute asks Nacos once a second, one of ten minutes every ten. */
const BACKOFF_DIVISOR = 60;
const MAX_BACKOFF_MS = 20_000;
/** An app registers its services one by one. */
const SETTLE_MS = 2_000;
const REINSPECT_MS = 2_000;

/** Follows a starting app, and restores what it inherits. Returns when it is registered and nothing is left. */
export async function settle(pod: Pod, signal: AbortSignal): Promise<void> {
  const { inventory, claims } = pod;
  const { clock } = pod.world;
  let listening = '';
  let listeningSince = clock.now();
  let askedAt = -Infinity;
  let registeredSince = Infinity;
  let forgotAt = -Infinity;

  while (!signal.aborted) {
    const listeners = await inventory.appListeners();
    if (JSON.stringify([...listeners]) !== listening) {
      listening = JSON.stringify([...listeners]);
      listeningSince = clock.now();
      askedAt = -Infinity;
    }
    const backoffMs = Math.min((clock.now() - listeningSince) / BACKOFF_DIVISOR, MAX_BACKOFF_MS);
    const expectsNews = listeners.size > 0 || claims.instances.length > 0;
    if (clock.now() - askedAt >= Math.max(backoffMs, expectsNews ? 0 : SLOW_POLL_MS)) {
      askedAt = clock.now();
      if (forgotAt === -Infinity || (askedAt < claims.waryUntil && askedAt - forgotAt > REINSPECT_MS)) {
        inventory.forgetNotes();
        forgotAt = askedAt;
      }
      const found = await lookAround(pod, listeners, signal);
      if (found === 'nothing') registeredSince = Infinity;
      else if (found === 'more' || registeredSince === Infinity) registeredSince = clock.now();
      const settledAt = Math.max(registeredSince + SETTLE_MS, claims.waryUntil);
      if (clock.now() > settledAt && claims.instances.length === 0) return;
    }
    await clock.sleep(Math.min(Math.max(backoffMs, POLL_MS), SLOW_POLL_MS), signal);
  }
}

async function lookAround(
  pod: Pod,
  listeners: Listeners,
  signal: AbortSignal,
): Promise<'nothing' | 'more' | 'same'> {
  const { inventory, claims, health } = pod;
  const restore = (): Promise<void> =>
    claims.restore((port) => (listeners.has(port) ? 'live' : 'gone'), 'the app listens on its port', signal);
  try {
    // What is claimed already must not wait for a discovery that fails.
    const [found] = await Promise.all([discover(pod), restore()]);
    const fresh = inventory.unnoted(found);
    await inParallel(fresh, (registration) => pod.inspect(registration));
    if (fresh.some((registration) => claims.has(registration))) await restore();
    if (fresh.length > 0 || health.access !== 'ok') await health.check(pod.proveWrites());
    if (fresh.length === 0) return found.length > 0 ? 'same' : 'nothing';
    await pod.census.read(pod.census.unreadSince(0));
    await pod.askCallers(0);
    return 'more';
  } catch (error) {
    health.note(error);
    return 'nothing';
  }
}

async function discover({ inventory, health }: Pod): Promise<Registration[]> {
  try {
    const found = await inventory.discover(false);
    health.canDiscover = true;
    return found;
  } catch (error) {
    health.canDiscover = false;
    throw error;
  }
}
