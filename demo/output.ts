import { REQUESTS_PER_SECOND } from './caller.ts';
import { SLEEP_SECONDS } from './contenders.ts';
import { REPLICAS, WARM_UP_MS, type Result } from './rollout.ts';

const TIME_WIDTH = 7;
const COLUMN_WIDTH = 36;

const seconds = (ms: number) => `${(ms / 1000).toFixed(1)} s`;

export const INTRODUCTION = `
Two copies of one service roll out side by side. Each has ${REPLICAS} pods with a readiness probe.
A new pod opens its port at once, but fails every request for ${WARM_UP_MS / 1000} s while it warms up.
Each copy has a caller that uses the library nacos-prestop/caller. It sends ${REQUESTS_PER_SECOND} requests
a second and never retries.

  Left   The usual recipe. The preStop hook disables the pod in Nacos and sleeps ${SLEEP_SECONDS} s.
         The app registers when its port opens, as a Spring Cloud app does.
  Right  The sidecar. The preStop hook waits until the caller has let go of the pod.
         The app registers when the sidecar admits it. In a Spring app, the starter does that.
`;

/** Prints the heading, and returns a function that prints an event in one of the columns. */
export function startTimeline(names: readonly string[]): (column: number, what: string) => void {
  const startedAt = performance.now();
  const print = (time: string, text: string) =>
    console.log(`${time.padStart(TIME_WIDTH)}  ${text}`.trimEnd());
  const inColumns = (cells: readonly string[]) => cells.map((cell) => cell.padEnd(COLUMN_WIDTH)).join('');
  console.log();
  print('', inColumns(names));
  print('', inColumns(names.map((name) => '-'.repeat(name.length))));
  return (column, what) =>
    print(seconds(performance.now() - startedAt), ' '.repeat(column * COLUMN_WIDTH) + what);
}

const ROWS: Record<string, (result: Result) => string> = {
  '': ({ name }) => name,
  'Requests lost': ({ lost, sent }) => `${lost} of ${sent}`,
  '  at new pods': ({ lostAtNewPods }) => `${lostAtNewPods}`,
  '  at old pods': ({ lostAtOldPods }) => `${lostAtOldPods}`,
  'Longest hook': ({ hooksMs }) => seconds(Math.max(...hooksMs)),
  'Whole rollout': ({ tookMs }) => seconds(tookMs),
};

export function summary(results: readonly Result[]): string {
  const line = (cells: string[]) => cells.map((cell) => cell.padEnd(20)).join('');
  return Object.entries(ROWS)
    .map(([label, cellOf]) => line([label, ...results.map(cellOf)]).trimEnd())
    .join('\n');
}
