import { format } from 'prettier';
import { SIDECAR } from './contenders.ts';
import { type Row, seconds, type Summary } from './summary.ts';

/** Aligned Markdown, which reads on a terminal and pastes into the docs. */
export function renderTables(summary: Summary): Promise<string> {
  const sections = summary.map(({ label, rows }) => `### ${label}\n\n${fleetTable(rows)}`);
  const ratios = `### How much sooner nacos-prestop sends SIGTERM\n\n${ratioTable(summary)}`;
  return format([...sections, ratios].join('\n\n'), { parser: 'markdown' });
}

function fleetTable(rows: Row[]): string {
  return table(
    [
      'Contender',
      'Lost / sent',
      'Runs with loss',
      'SIGKILLs',
      'SIGTERM (longest)',
      'Last request',
      'Exit',
      'Verdict',
    ],
    rows.map((row) => [
      row.label,
      `${row.lost} / ${row.sent}`,
      `${row.runsWithLoss} of ${row.runs}`,
      `${row.kills}`,
      `${seconds(row.sigtermMs)} (${seconds(row.longestSigtermMs)})`,
      seconds(row.lastRequestMs),
      seconds(row.exitMs),
      ['wins', 'ties'].includes(row.verdict) ? `**${row.verdict}**` : row.verdict,
    ]),
  );
}

function ratioTable(summary: Summary): string {
  return table(
    ['Fleet', 'Than sleep 10', 'Than sleep 35'],
    summary.map(({ label, rows }) => [label, ratio(rows, 'sleep10'), ratio(rows, 'sleep35')]),
  );
}

function ratio(rows: Row[], id: string): string {
  const [recipe, ours] = [id, SIDECAR].map((each) => rows.find((row) => row.id === each));
  if (!recipe || !ours) return '-';
  return `${(recipe.sigtermMs / ours.sigtermMs).toFixed(2)}x${recipe.lost > 0 ? ' (it loses requests)' : ''}`;
}

function table(head: string[], rows: string[][]): string {
  return [head, head.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n');
}
