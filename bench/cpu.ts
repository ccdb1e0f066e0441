import { cpus } from 'node:os';
import { sum } from './statistics.ts';

/** The result gives the share of time for which the processors have been busy since this call. */
export function watchCpu(): () => number {
  const before = cpuTimes();
  return () => {
    const after = cpuTimes();
    return 1 - (after.idle - before.idle) / (after.all - before.all);
  };
}

function cpuTimes(): { idle: number; all: number } {
  const times = cpus().map((cpu) => cpu.times);
  return { idle: sum(times.map(({ idle }) => idle)), all: sum(times.flatMap(Object.values)) };
}
