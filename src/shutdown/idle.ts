import { messageOf } from '../errors.ts';
import type { Pod } from './pod.ts';
import type { Clock } from '../model/ports.ts';

/** Two routines each send one request in this time or more, so Nacos gets at most two a minute. */
const GAP_MS = 61_000;
const JITTER_MS = 30_000;
const DECLARATION_MAX_AGE_MS = 300_000;

/** Keeps the gauges true at almost no cost to Nacos. Returns when there is something to restore. */
export async function idle(pod: Pod, signal: AbortSignal): Promise<void> {
  const done = new AbortController();
  const either = AbortSignal.any([signal, done.signal]);
  await Promise.race([keepProving(pod, either), audit(pod, either)]).finally(() => done.abort());
}

async function keepProving({ world, inventory, health }: Pod, signal: AbortSignal): Promise<void> {
  for (let round = 0; ; round++) {
    await pause(world.clock, signal);
    if (signal.aborted) return;
    await health.check(world.registry.proveWrite(rotate(inventory.services, round)));
  }
}

/** Goes through the registrations one request at a time, new ones first. */
async function audit(pod: Pod, signal: AbortSignal): Promise<void> {
  const { world, inventory, claims } = pod;
  const registry = world.registry.paced(turns(world.clock, signal));
  for (let round = 0; !signal.aborted; round++) {
    try {
      const found = await inventory.discover(true, registry);
      for (const registration of new Set([...inventory.unnoted(found), rotate(found, round)])) {
        if (registration) await pod.inspect(registration, registry);
        if (claims.instances.length > 0) return;
      }
      const service = rotate(inventory.services, round);
      if (service) await pod.census.reread(service, registry);
      await pod.askCallers(world.clock.now() - DECLARATION_MAX_AGE_MS);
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
