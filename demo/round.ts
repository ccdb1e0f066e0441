import { startLoad, type LoadResult } from '../lab/load.ts';
import { until } from '../lab/wait.ts';
import type { NamedCaller, Provider } from './cast.ts';

export const REQUESTS_PER_SECOND = 100;
const WATCH_MS = 20;

export interface Round extends LoadResult {
  title: string;
  startedAt: number;
  endedAt: number;
  stoppedAt: number;
}

export type Say = (what: string) => void;

export function callInTurn(callers: NamedCaller[]) {
  return startLoad(REQUESTS_PER_SECOND, (index) => callers[index % callers.length].call());
}

/** Stops a provider under load as Kubernetes would: the preStop hook, then SIGTERM. */
export async function stopUnderLoad(
  title: string,
  provider: Provider,
  callers: NamedCaller[],
  preStop: (say: Say) => Promise<void>,
): Promise<Round> {
  console.log(`\n${title}`);
  const startedAt = Date.now();
  const say: Say = (what) =>
    console.log(`${((Date.now() - startedAt) / 1000).toFixed(1).padStart(7)} s  ${what}`);
  const load = callInTurn(callers);

  const routing = new Map(callers.map((caller) => [caller, true]));
  let hasLost = false;
  const watch = setInterval(() => {
    for (const [caller, did] of routing) {
      const does = caller.routesTo(provider);
      if (does !== did)
        say(`${caller.name} ${does ? 'has it back: a heartbeat registered it again' : 'lets go'}`);
      routing.set(caller, does);
    }
    if (load.lost > 0 && !hasLost) say(`requests fail: ${load.failures[0].reason}`);
    hasLost = load.lost > 0;
  }, WATCH_MS);

  await preStop(say);
  say('SIGTERM: the provider drains and exits');
  const stoppedAt = Date.now();
  await provider.child.stop();
  // A provider that was registered again just before it stopped may still be on its way to the callers.
  const enough = load.sent + 2 * REQUESTS_PER_SECOND;
  await until('the callers to let go', () => load.sent > enough && ![...routing.values()].includes(true));

  clearInterval(watch);
  const result = await load.stop();
  say(`${result.lost} of ${result.sent} requests failed`);
  return { title, startedAt, stoppedAt, endedAt: Date.now(), ...result };
}
