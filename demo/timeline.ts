import type { Round } from './round.ts';

const CELL_MS = 500;
const CELLS_PER_TICK = 10;

function cellsOf({ startedAt, stoppedAt, endedAt, failures }: Round): string {
  const cellAt = (time: number) => Math.floor((time - startedAt) / CELL_MS);
  const cells = Array.from({ length: cellAt(endedAt) + 1 }, (_, cell): string =>
    cell < cellAt(stoppedAt) ? '=' : '.',
  );
  for (const { at } of failures) cells[cellAt(at)] = 'X';
  return cells.join('');
}

export function timeline(rounds: Round[]): string {
  const strips = rounds.map(cellsOf);
  const width = Math.max(...strips.map((strip) => strip.length));
  const indent = Math.max(...rounds.map(({ title }) => title.length)) + 2;
  const ticks = Array.from({ length: Math.ceil(width / CELLS_PER_TICK) }, (_, tick) =>
    `${(tick * CELLS_PER_TICK * CELL_MS) / 1000} s`.padEnd(CELLS_PER_TICK),
  );
  return [
    ' '.repeat(indent) + ticks.join('').trimEnd(),
    ...rounds.map(
      ({ title, lost, sent }, row) =>
        `${title.padEnd(indent)}${strips[row].padEnd(width)}  ${lost} of ${sent} failed`,
    ),
    '',
    '= held by the preStop hook   . stopped   X requests failed',
  ].join('\n');
}
