import { SIDECAR } from './contenders.ts';
import { type Row, seconds, type Summary } from './summary.ts';

const COLUMNS = 2;
const PANEL_WIDTH = 520;
const LABEL_WIDTH = 180;
const PLOT_WIDTH = 190;
const ROW_HEIGHT = 20;
const HEADER_HEIGHT = 84;
const MARGIN = 16;
const COLOURS = { ours: '#0969da', safe: '#6e7781', harmful: '#cf222e', text: '#1f2328', grid: '#d8dee4' };

type Scale = (ms: number) => number;

/** One panel for each fleet, with a bar for each contender, all on one time scale. */
export function renderChart(summary: Summary): string {
  const rows = summary.flatMap((fleet) => fleet.rows);
  const endMs = Math.ceil(Math.max(...rows.map((row) => row.exitMs)) / 10_000) * 10_000;
  const scale: Scale = (ms) => Math.round(LABEL_WIDTH + (ms / endMs) * PLOT_WIDTH);
  const panelHeight = (summary[0].rows.length + 3) * ROW_HEIGHT;
  const width = COLUMNS * PANEL_WIDTH + MARGIN;
  const height = HEADER_HEIGHT + Math.ceil(summary.length / COLUMNS) * panelHeight - MARGIN;

  const panels = summary.map((fleet, index) =>
    moved(
      MARGIN + (index % COLUMNS) * PANEL_WIDTH,
      HEADER_HEIGHT + Math.floor(index / COLUMNS) * panelHeight,
      [
        text(0, 0, fleet.label, 'font-size="14" font-weight="bold"'),
        ...axis(scale, endMs, fleet.rows.length),
        ...fleet.rows.map((row, line) => moved(0, (line + 1) * ROW_HEIGHT, bar(row, scale))),
      ],
    ),
  );
  const title = `Time from the preStop hook (median) and requests lost (total), ${rows[0].runs} ${rows[0].runs === 1 ? 'shutdown' : 'shutdowns'} a row`;
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${width} ${height}" width="${width}" height="${height}"`,
    ` font-family="Helvetica, Arial, sans-serif" font-size="12" fill="${COLOURS.text}" role="img">`,
    `<title>${title}</title><rect width="100%" height="100%" fill="white"/>`,
    text(MARGIN, 26, title, 'font-size="17" font-weight="bold"'),
    moved(MARGIN, 50, legend()),
    ...panels,
    '</svg>\n',
  ].join('\n');
}

function bar(row: Row, scale: Scale): string[] {
  const harm = [row.lost > 0 && `${row.lost} lost`, row.kills > 0 && `${row.kills} killed`].filter(Boolean);
  const colour = harm.length > 0 ? COLOURS.harmful : row.id === SIDECAR ? COLOURS.ours : COLOURS.safe;
  const weight = row.id === SIDECAR ? 'font-weight="bold"' : '';
  const figuresAt = LABEL_WIDTH + PLOT_WIDTH + 40;
  return [
    text(LABEL_WIDTH - 8, 0, row.label, `text-anchor="end" ${weight}`),
    box(scale(0), scale(row.exitMs), colour, 0.25),
    box(scale(0), scale(row.sigtermMs), colour),
    row.lastRequestMs === undefined ? '' : dot(scale(row.lastRequestMs)),
    text(figuresAt, 0, seconds(row.sigtermMs), `text-anchor="end" ${weight}`),
    text(figuresAt + 8, 0, harm.join(', ') || '0 lost', `fill="${colour}" ${weight}`),
  ];
}

function axis(scale: Scale, endMs: number, rowCount: number): string[] {
  const bottom = rowCount * ROW_HEIGHT + 6;
  const ticks = Array.from({ length: endMs / 10_000 + 1 }, (_, index) => index * 10_000);
  return ticks.flatMap((ms) => [
    `<path d="M${scale(ms)} 6V${bottom}" stroke="${COLOURS.grid}"/>`,
    text(
      scale(ms),
      bottom + 12,
      `${ms / 1000}${ms === endMs ? ' s' : ''}`,
      'text-anchor="middle" font-size="10"',
    ),
  ]);
}

function legend(): string[] {
  const entries = [
    [box(0, 18, COLOURS.safe), 'until SIGTERM'],
    [box(0, 18, COLOURS.safe, 0.25), 'until the app has exited'],
    [dot(12), 'last request to arrive'],
    [box(0, 18, COLOURS.harmful), 'lost requests, or SIGKILL'],
  ];
  return entries.map(([mark, label], index) => moved(index * 180, 0, [mark, text(24, 0, label)]));
}

const moved = (x: number, y: number, parts: string[]) =>
  `<g transform="translate(${x} ${y})">${parts.join('')}</g>`;
const text = (x: number, y: number, content: string, more = '') =>
  `<text x="${x}" y="${y}" ${more}>${content}</text>`;
const dot = (x: number) => `<circle cx="${x}" cy="-4" r="3" fill="white" stroke="${COLOURS.text}"/>`;
const box = (from: number, to: number, fill: string, opacity = 1) =>
  `<rect x="${from}" y="-11" width="${to - from}" height="14" fill="${fill}" opacity="${opacity}"/>`;
