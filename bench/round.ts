import { cpus } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import type { Caller } from './fleets.ts';
import { sum } from './statistics.ts';
import { seconds } from './summary.ts';
import { type Cell, type Lab, type Result, shutDown, startCallers, startTrial } from './trial.ts';

const HOOK_SPACING_MS = 500;

export function progress(text: string): void {
  console.error(`[${new Date(performance.now()).toISOString().slice(14, 19)}] ${text}`);
}

/** One shutdown in every cell. All JVMs have started, and all callers are calling, before the first hook. */
export async function runRound(lab: Lab, cells: Cell[], phaseOf: (caller: Caller) => number) {
  const startedAt = Date.now();
  const hookDelay = (cell: Cell) => cells.indexOf(cell) * HOOK_SPACING_MS;
  // A cell's cache cycles lag by as much as its hook will, so every contender meets a cache at the same point.
  const firstCallDelay = (cell: Cell) => (caller: Caller) =>
    modulo(startedAt + hookDelay(cell) + phaseOf(caller) * caller.cacheMs - Date.now(), caller.cacheMs);
  const longestCache = (cell: Cell) => Math.max(0, ...cell.fleet.callers.map((caller) => caller.cacheMs));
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

  const cpuBefore = cpuTimes();
  const results = await Promise.all(
    running.map(async ({ cell, trial, loads }) => {
      await sleep(hookDelay(cell));
      const result = await shutDown(lab, trial, loads);
      progress(`  ${describe(result)}`);
      return result;
    }),
  );
  const cpuAfter = cpuTimes();
  return { results, cpuBusy: 1 - (cpuAfter.idle - cpuBefore.idle) / (cpuAfter.all - cpuBefore.all) };
}

function describe({ fleet, contender, sigtermMs, lost, sent, killed }: Result): string {
  return `${fleet}, ${contender}: SIGTERM at ${seconds(sigtermMs)}, lost ${lost} of ${sent}${killed ? ', SIGKILL' : ''}`;
}

const modulo = (value: number, cycle: number) => ((value % cycle) + cycle) % cycle;

function cpuTimes() {
  const times = cpus().map((cpu) => cpu.times);
  return { idle: sum(times.map(({ idle }) => idle)), all: sum(times.flatMap(Object.values)) };
}
