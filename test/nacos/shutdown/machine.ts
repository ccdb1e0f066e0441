import { cpus } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';

const TICK_MS = 50;
/** This many tests run however busy the machine is. */
const LEAST_RUNNING = 8;
const SPARE_CORES = 0.2;

const queue = pLimit(1);
const running = new Set<{ stallMs: number }>();

let tickedAt = performance.now();
setInterval(() => {
  const lateMs = performance.now() - tickedAt - TICK_MS;
  tickedAt = performance.now();
  for (const turn of running) turn.stallMs = Math.max(turn.stallMs, lateMs);
}, TICK_MS).unref();

async function hasSpareCpu(): Promise<boolean> {
  const idleMs = () => cpus().reduce((sum, { times }) => sum + times.idle, 0);
  const [idleBefore, startedAt] = [idleMs(), performance.now()];
  await sleep(2 * TICK_MS);
  const elapsedMs = performance.now() - startedAt;
  // Under a CPU quota the host looks idle, and only the late timer shows the shortage.
  return (idleMs() - idleBefore) / elapsedMs >= SPARE_CORES && elapsedMs < 3 * TICK_MS;
}

/** Waits until the machine has room for one more test. `end` returns this process's longest stall. */
export function takeTurn(): Promise<{ end(): number }> {
  return queue(async () => {
    while (running.size >= LEAST_RUNNING && !(await hasSpareCpu()));
    const turn = { stallMs: 0 };
    running.add(turn);
    return {
      end() {
        running.delete(turn);
        return Math.round(turn.stallMs);
      },
    };
  });
}
