import { renderChart } from '../chart.ts';
import { SIDECAR, type Contender } from '../contenders.ts';
import { seconds, section, type Output } from '../output.ts';
import { CASES } from './cases.ts';
import type { Result } from './trial.ts';

type Row = Result & Pick<Contender, 'id' | 'label'>;

const HEAD = [
  'Contender',
  'Lost / sent',
  'SIGKILLs',
  'Last old pod gone',
  'Start to end',
  'Pod-seconds terminating',
];
const RATIO_HEAD = [
  'Case',
  "Pod-seconds, against the framework's shutdown",
  'Pod-seconds, against sleep 35',
  'Start to end, against the fastest recipe that lost nothing',
];

export function reportOf(results: Result[], contenders: Contender[]): Omit<Output, 'data'> {
  const cases = CASES.map(({ id: caseId, label: caseLabel }) => ({
    label: caseLabel,
    rows: contenders.flatMap(({ id, label }): Row[] =>
      results
        .filter((each) => each.case === caseId && each.contender === id)
        .map((each) => ({ ...each, id, label })),
    ),
  })).filter(({ rows }) => rows.length > 0);

  return {
    sections: [
      ...cases.map(({ label, rows }) => section(label, HEAD, rows.map(cellsOf))),
      section(
        'How many times less nacos-prestop takes',
        RATIO_HEAD,
        cases.map(({ label, rows }) => [label, ...ratiosOf(rows)]),
      ),
    ],
    chart: renderChart({
      title: 'Whole rollouts on a real kubelet: time and lost requests',
      legend: { solid: 'start to end' },
      panels: cases.map(({ label, rows }) => ({
        label,
        bars: rows.map((row) => ({ ...row, solidMs: row.endMs })),
      })),
    }),
  };
}

function cellsOf({ label, lost, sent, kills, goneMs, endMs, terminatingMs }: Row): string[] {
  return [
    label,
    `${lost} / ${sent}`,
    `${kills}`,
    seconds(goneMs),
    seconds(endMs),
    (terminatingMs / 1000).toFixed(1),
  ];
}

function ratiosOf(rows: Row[]): string[] {
  const [ours, framework, sleep35] = [SIDECAR, 'framework', 'sleep35'].map((id) =>
    rows.find((row) => row.id === id),
  );
  const ratio = (theirs: Row | undefined, figure: 'terminatingMs' | 'endMs'): string =>
    ours && theirs ? `${(theirs[figure] / ours[figure]).toFixed(2)}x` : '-';
  const [fastest] = rows.filter((row) => row !== ours && row.lost === 0).sort((a, b) => a.endMs - b.endMs);
  return [
    ratio(framework, 'terminatingMs'),
    ratio(sleep35, 'terminatingMs'),
    fastest ? `${ratio(fastest, 'endMs')} (${fastest.label})` : 'every recipe lost requests',
  ];
}
