import { cpus } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { watchCpu } from '../cpu.ts';
import { progress, seconds } from '../output.ts';
import type { Caller } from './fleets.ts';
import { type Cell, type Lab, type Result, shutDown, startCallers, startTrial } from './trial.ts';

const HOOK_SPACING_MS = 500;
const LONG_CACHE_MS = 10_000;

const longestCache = (cell: Cell) => Math.max(0, ...cell.fleet.callers.map((caller) => caller.cacheMs));

/** The requests of all cells at once would fill two cores, and the times would measure that. */
export function wavesOf(cells: Cell[]): Cell[][] {
  return [false, true]
    .map((isLong) => cells.filter((cell) => longestCache(cell) > LONG_CACHE_MS === isLong))
    .filter((wave) => wave.length > 0);
}

/** One shutdown in every cell. All JVMs have started, and all callers are calling, before the first hook. */
export async function runWave(lab: Lab, cells: Cell[], phaseOf: (caller: Caller) => number) {
  const startedAt = Date.now();
  const hookDelay = (cell: Cell) => cells.indexOf(cell) * HOOK_SPACING_MS;
  // A cell's cache cycles lag by as much as its hook will, so every contender meets a cache at the same point.
  const firstCallDelay = (cell: Cell) => (caller: Caller) =>
    modulo(startedAt + hookDelay(cell) + phaseOf(caller) * caller.cacheMs - Date.now(), caller.cacheMs);
  const limit = pLimit(cpus().length);
  let started = 0;
  const running = await Promise.all(
    cells
      .toSorted((a, b) => longestCache(b) - longestCache(a))
      .map(async (cell) => {
        const trial = await limit(() => startTrial(lab, cell));
        if (++started % 7 === 0) progress(`  ${started} of ${cells.length} providers started`);
        return { cell, trial, loads: await startCallers(lab, trial, firstCallDelay(cell)) };
      }),
  );
  progress('  every caller is calling');
  await sleep(2000);

  const cpuBusy = watchCpu();
  const results = await Promise.all(
    running.map(async ({ cell, trial, loads }) => {
      await sleep(hookDelay(cell));
      const result = await shutDown(lab, trial, loads);
      progress(`  ${describe(result)}`);
      return result;
    }),
  );
  return { results, cpuBusy: cpuBusy() };
}

function describe({ fleet, contender, sigtermMs, lost, sent, killed }: Result): string {
  return `${fleet}, ${contender}: SIGTERM at ${seconds(sigtermMs)}, lost ${lost} of ${sent}${killed ? ', SIGKILL' : ''}`;
}

const modulo = (value: number, cycle: number) => ((value % cycle) + cycle) % cycle;
