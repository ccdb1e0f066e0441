import { messageOf } from '../../errors.ts';
import type { Clock } from '../../model/ports.ts';
import { untilTick } from '../../waiting.ts';
import type { Knowledge } from '../knowledge.ts';
import { lookAround } from '../starting/await-registration.ts';

/** Two routines each send one request in this time or more, so Nacos gets at most two a minute. */
const GAP_MS = 61_000;
const JITTER_MS = 30_000;
const DECLARATION_MAX_AGE_MS = 300_000;
/** An app registers its services one by one, and a late one may inherit a disable. */
const LATECOMERS_MS = 120_000;
const LATECOMER_BACKOFF_DIVISOR = 5;
const POLL_MS = 1_000;

/** Keeps the gauges true at almost no cost to Nacos. Returns when the app changes, or a restore is pending. */
export async function idle(known: Knowledge, signal: AbortSignal): Promise<void> {
  const done = new AbortController();
  const either = AbortSignal.any([signal, done.signal]);
  const routines = awaitLatecomers(known, either).then(() =>
    Promise.race([keepProving(known, either), audit(known, either)]),
  );
  await Promise.race([routines, untilChange(known, either)]).finally(() => done.abort());
}

async function untilChange({ app, restores, world }: Knowledge, signal: AbortSignal): Promise<void> {
  const { since } = app;
  // The traffic's own samples refresh the listeners whenever connections come or go.
  while (!signal.aborted && app.look(GAP_MS).since === since && restores.instances.length === 0)
    await untilTick(world.clock);
}

async function awaitLatecomers(known: Knowledge, signal: AbortSignal): Promise<void> {
  const { clock } = known.world;
  let since = clock.now();
  while (clock.now() - since < LATECOMERS_MS) {
    await clock.sleep(Math.max(POLL_MS, (clock.now() - since) / LATECOMER_BACKOFF_DIVISOR), signal);
    if (signal.aborted) return;
    if ((await lookAround(known, signal)) === 'more') since = clock.now();
  }
}

async function keepProving({ world, registrations, access }: Knowledge, signal: AbortSignal): Promise<void> {
  for (let round = 0; ; round++) {
    await pause(world.clock, signal);
    if (signal.aborted) return;
    const registration = rotate(registrations.all, round);
    const { registry, app } = world;
    // An app that withdraws itself needs only reads of its sidecar.
    await access.check(
      registration && app.report()?.withdraws
        ? registry.inspect([registration])
        : registry.proveWrite(registration),
    );
  }
}

/** Goes through the registrations one request at a time, new ones first. */
async function audit(known: Knowledge, signal: AbortSignal): Promise<void> {
  const { world, registrations, callers } = known;
  const registry = world.registry.paced(turns(world.clock, signal));
  for (let round = 0; !signal.aborted; round++) {
    try {
      const found = await registrations.discover(true, registry);
      // A new registration is no routine: it may be disabled, and it is rare.
      await known.inspectAll(registrations.unnoted(found));
      const next = rotate(found, round);
      if (next) await known.inspect([next], registry);
      const service = rotate(registrations.services, round);
      if (service) await callers.subscribers.readOne(service, registry);
      await callers.askSince(world.clock.now() - DECLARATION_MAX_AGE_MS);
    } catch (error) {
      if (!signal.aborted) world.log.debug({ error: messageOf(error) }, 'the routine check failed');
      // It may have failed before any request had to wait.
      await pause(world.clock, signal);
    }
  }
}

/** Each turn comes a gap after the one before, also when several are asked for at once. */
function turns(clock: Clock, signal: AbortSignal): () => Promise<void> {
  let last = Promise.resolve();
  return () => (last = last.then(() => pause(clock, signal)).then(() => signal.throwIfAborted()));
}

function pause(clock: Clock, signal: AbortSignal): Promise<void> {
  return clock.sleep(GAP_MS + Math.random() * JITTER_MS, signal);
}

function rotate<T>(items: readonly T[], round: number): T | undefined {
  return items[round % items.length];
}
