import { toBatches } from '../../model/names.ts';
import type { Registration } from '../../model/ports.ts';
import { inParallel, within } from '../../waiting.ts';
import type { Knowledge } from '../knowledge.ts';

const POLL_MS = 400;
/** With a poll, this stays under the 500 ms after which Nacos tells subscribers of a registration. */
const LAST_PROBE_MS = 50;
const SLOW_POLL_MS = 2_000;
/** A wait that has gone on for a minute asks Nacos once a second, one of ten minutes every ten. */
const BACKOFF_DIVISOR = 60;
const MAX_BACKOFF_MS = 20_000;
const REINSPECT_MS = 2_000;
/** Enough to meet the siblings of an app, without a request for each of its interfaces. */
const MAX_LOOKS = 16;

export type Found = 'nothing' | 'more' | 'same';

/**
 * Follows a starting app, and restores what it inherits. Returns when it is registered and nothing is left,
 * or at first sight if it has registered without being admitted.
 */
export async function awaitRegistration(
  known: Knowledge,
  isAdmitted: boolean,
  signal: AbortSignal,
): Promise<void> {
  const { app, registrations, restores } = known;
  const { clock } = known.world;
  const startedAt = clock.now();
  let askedAt = -Infinity;
  let forgotAt = -Infinity;

  while (!signal.aborted && !app.isStopping) {
    const waitedMs = clock.now() - Math.max(app.look().since, startedAt);
    const backoffMs = Math.min(waitedMs / BACKOFF_DIVISOR, isAdmitted ? MAX_BACKOFF_MS : POLL_MS);
    const holdsBack = !isAdmitted && known.world.app.report()?.withdraws === true;
    const expectsNews = (app.listens !== 'no' && !holdsBack) || restores.instances.length > 0;
    if (askedAt < app.since || clock.now() - askedAt >= Math.max(backoffMs, expectsNews ? 0 : SLOW_POLL_MS)) {
      askedAt = clock.now();
      if (forgotAt < app.since || (restores.isWary && askedAt - forgotAt > REINSPECT_MS)) {
        registrations.forgetNotes();
        forgotAt = askedAt;
      }
      // Most apps become ready as they register. A needless disable could leave callers with an empty list.
      if (!isAdmitted && (await hasRegistered(known, signal)))
        return within(clock, LAST_PROBE_MS, known.readiness.probeNow());
      const found = isAdmitted ? await lookAround(known, signal) : 'nothing';
      const isSettled = restores.instances.length === 0 && !restores.isWary;
      if (found === 'same' && isSettled && app.listens !== 'no') return;
    }
    await clock.sleep(Math.min(Math.max(backoffMs, POLL_MS), SLOW_POLL_MS), signal);
  }
}

async function hasRegistered(
  { registrations, restores, access, app }: Knowledge,
  signal: AbortSignal,
): Promise<boolean> {
  try {
    const [found] = await Promise.all([registrations.discover(false), restores.restore(signal)]);
    if (!registrations.areNone && access.status !== 'no-permission') access.note(undefined);
    // What a dead pod left at this address is not this app's doing.
    return found.some(
      (registration) =>
        app.look().behind(registration) !== 'nothing' || registrations.isWitnessed(registration),
    );
  } catch (error) {
    access.note(error);
    return false;
  }
}

/** Finds new registrations, restores them if they have inherited a disable, and meets their callers. */
export async function lookAround(known: Knowledge, signal: AbortSignal): Promise<Found> {
  const { registrations, restores, access, app } = known;
  const restore = (): Promise<void> => restores.restore(signal);
  try {
    // What is pending already must not wait for a discovery that fails.
    const [found] = await Promise.all([registrations.discover(false), restore()]);
    const fresh = registrations.unnoted(found);
    await known.inspectAll(fresh);
    if (fresh.length > 0) app.look();
    if (fresh.some((registration) => restores.has(registration))) await restore();
    if (registrations.areNone) return 'nothing';
    if (fresh.length > 0 || access.status !== 'ok') await access.check(known.proveWrites());
    if (fresh.length === 0) return found.length > 0 ? 'same' : 'nothing';
    await meetCallers(known, signal);
    return 'more';
  } catch (error) {
    access.note(error);
    return 'nothing';
  }
}

async function meetCallers(known: Knowledge, signal: AbortSignal): Promise<void> {
  const { callers, registrations } = known;
  const services = callers.subscribers.unreadSince(registrations.services, 0);
  const unmet: Registration[] = services.flatMap((service) => registrations.of(service));
  if (unmet.length === 0) return;
  await inParallel(toBatches(unmet).slice(0, MAX_LOOKS), (batch) => known.look(batch));
  // In a rollout the old pods stop as soon as this one is ready, and what they know goes with them.
  await Promise.all([callers.swapWithSiblings(), callers.subscribers.read(services, signal)]);
}
