import { setTimeout as sleep } from 'node:timers/promises';
import { median } from '../statistics.ts';
import type { Figure } from './measures.ts';
import { withSubject, type Setup } from './subject.ts';

const CYCLES = 100;
const CYCLE_MS = 6000;
const WINDOW = 20;

/** Shuts down and restores under a caller's load, for ten minutes or more, and reads the usage after each cycle. */
export function soak(setup: Setup): Promise<Figure[]> {
  return withSubject(setup, '1s', async (subject) => {
    const { usage } = subject;
    const series = [
      { name: 'Anonymous memory', unit: 'MiB', read: () => usage.anonymousMib(), values: [] as number[] },
      { name: 'Open handles', unit: '', read: () => usage.handles(), values: [] as number[] },
      { name: 'Child processes', unit: '', read: () => usage.children(), values: [] as number[] },
    ];
    await subject.startCaller();
    for (let cycle = 1; cycle <= CYCLES; cycle++) {
      await Promise.all([subject.prestop().then(() => subject.restartApp()), sleep(CYCLE_MS)]);
      for (const { read, values } of series) values.push(read());
      const latest = series.map(
        ({ name, values }) => `${name.toLowerCase()} ${Number(values.at(-1)!.toFixed(1))}`,
      );
      if (cycle % 10 === 0) console.error(`${setup.name}, cycle ${cycle}: ${latest.join(', ')}`);
    }
    return series.flatMap(({ name, unit, values }) =>
      [0, (CYCLES - WINDOW) / 2, CYCLES - WINDOW].map((from) => ({
        name: `${name}, median of cycles ${from + 1} to ${from + WINDOW}`,
        value: median(values.slice(from, from + WINDOW)),
        unit,
      })),
    );
  });
}
