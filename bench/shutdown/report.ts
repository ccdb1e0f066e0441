import { renderChart } from '../chart.ts';
import { SIDECAR } from '../contenders.ts';
import { seconds, section } from '../output.ts';
import type { Row, Summary } from './summary.ts';

const HEAD = [
  'Contender',
  'Lost / sent',
  'Runs with loss',
  'SIGKILLs',
  'SIGTERM (longest)',
  'Last request',
  'Exit',
  'Verdict',
];

export function sectionsOf(summary: Summary): string[] {
  return [
    ...summary.map(({ label, rows }) => section(label, HEAD, rows.map(cellsOf))),
    section(
      'How much sooner nacos-prestop sends SIGTERM',
      ['Fleet', 'Than sleep 10', 'Than sleep 35'],
      summary.map(({ label, rows }) => [label, ratio(rows, 'sleep10'), ratio(rows, 'sleep35')]),
    ),
  ];
}

export function chartOf(summary: Summary): string {
  const { runs } = summary[0].rows[0];
  return renderChart({
    title: `Time from the preStop hook (median) and requests lost (total), ${runs} ${runs === 1 ? 'shutdown' : 'shutdowns'} a row`,
    legend: { solid: 'until SIGTERM', pale: 'until the app has exited', dot: 'last request to arrive' },
    panels: summary.map(({ label, rows }) => ({
      label,
      bars: rows.map((row) => ({
        ...row,
        solidMs: row.sigtermMs,
        paleMs: row.exitMs,
        dotMs: row.lastRequestMs,
      })),
    })),
  });
}

function cellsOf(row: Row): string[] {
  return [
    row.label,
    `${row.lost} / ${row.sent}`,
    `${row.runsWithLoss} of ${row.runs}`,
    `${row.kills}`,
    `${seconds(row.sigtermMs)} (${seconds(row.longestSigtermMs)})`,
    seconds(row.lastRequestMs),
    seconds(row.exitMs),
    ['wins', 'ties'].includes(row.verdict) ? `**${row.verdict}**` : row.verdict,
  ];
}

function ratio(rows: Row[], id: string): string {
  const [recipe, ours] = [id, SIDECAR].map((each) => rows.find((row) => row.id === each));
  if (!recipe || !ours) return '-';
  return `${(recipe.sigtermMs / ours.sigtermMs).toFixed(2)}x${recipe.lost > 0 ? ' (it loses requests)' : ''}`;
}
