import { SIDECAR } from './contenders.ts';
import { seconds } from './output.ts';

const COLUMNS = 2;
const PANEL_WIDTH = 520;
const LABEL_WIDTH = 180;
const PLOT_WIDTH = 190;
const ROW_HEIGHT = 20;
const HEADER_HEIGHT = 84;
const MARGIN = 16;
const PALE = 0.25;
const MAX_TICKS = 7;
const COLOURS = { ours: '#0969da', safe: '#6e7781', harmful: '#cf222e', text: '#1f2328', grid: '#d8dee4' };

export interface Bar {
  /** The contender's. */
  id: string;
  label: string;
  lost: number;
  kills: number;
  solidMs: number;
  paleMs?: number;
  dotMs?: number;
}

export interface Chart {
  title: string;
  /** What each mark of a bar means. */
  legend: { solid: string; pale?: string; dot?: string };
  panels: { label: string; bars: Bar[] }[];
}

type Scale = (ms: number) => number;

/** Panels with a bar for each contender, all on one time scale. */
export function renderChart({ title, legend, panels }: Chart): string {
  const longestMs = Math.max(...panels.flatMap(({ bars }) => bars.map((bar) => bar.paleMs ?? bar.solidMs)));
  const stepMs = Math.ceil(longestMs / MAX_TICKS / 10_000) * 10_000;
  const ticks = Array.from({ length: Math.ceil(longestMs / stepMs) + 1 }, (_, index) => index * stepMs);
  const scale: Scale = (ms) => Math.round(LABEL_WIDTH + (ms / Math.max(...ticks)) * PLOT_WIDTH);
  const panelHeight = (panels[0].bars.length + 3) * ROW_HEIGHT;
  const width = COLUMNS * PANEL_WIDTH + MARGIN;
  const height = HEADER_HEIGHT + Math.ceil(panels.length / COLUMNS) * panelHeight - MARGIN;

  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${width} ${height}" width="${width}" height="${height}"`,
    ` font-family="Helvetica, Arial, sans-serif" font-size="12" fill="${COLOURS.text}" role="img">`,
    `<title>${title}</title><rect width="100%" height="100%" fill="white"/>`,
    text(MARGIN, 26, title, 'font-size="17" font-weight="bold"'),
    moved(MARGIN, 50, drawLegend(legend)),
    ...panels.map(({ label, bars }, index) =>
      moved(
        MARGIN + (index % COLUMNS) * PANEL_WIDTH,
        HEADER_HEIGHT + Math.floor(index / COLUMNS) * panelHeight,
        [
          text(0, 0, label, 'font-size="14" font-weight="bold"'),
          ...drawAxis(scale, ticks, bars.length),
          ...bars.map((bar, line) => moved(0, (line + 1) * ROW_HEIGHT, drawBar(bar, scale))),
        ],
      ),
    ),
    '</svg>\n',
  ].join('\n');
}

function drawBar({ id, label, lost, kills, solidMs, paleMs, dotMs }: Bar, scale: Scale): string[] {
  const harm = [lost > 0 && `${lost} lost`, kills > 0 && `${kills} killed`].filter(Boolean);
  const colour = harm.length > 0 ? COLOURS.harmful : id === SIDECAR ? COLOURS.ours : COLOURS.safe;
  const weight = id === SIDECAR ? 'font-weight="bold"' : '';
  const figuresAt = LABEL_WIDTH + PLOT_WIDTH + 46;
  return [
    text(LABEL_WIDTH - 8, 0, label, `text-anchor="end" ${weight}`),
    paleMs === undefined ? '' : box(scale(0), scale(paleMs), colour, PALE),
    box(scale(0), scale(solidMs), colour),
    dotMs === undefined ? '' : dot(scale(dotMs)),
    text(figuresAt, 0, seconds(solidMs), `text-anchor="end" ${weight}`),
    text(figuresAt + 8, 0, harm.join(', ') || '0 lost', `fill="${colour}" ${weight}`),
  ];
}

function drawAxis(scale: Scale, ticks: number[], rowCount: number): string[] {
  const bottom = rowCount * ROW_HEIGHT + 6;
  return ticks.flatMap((ms) => [
    `<path d="M${scale(ms)} 6V${bottom}" stroke="${COLOURS.grid}"/>`,
    text(
      scale(ms),
      bottom + 12,
      `${ms / 1000}${ms === ticks.at(-1) ? ' s' : ''}`,
      'text-anchor="middle" font-size="10"',
    ),
  ]);
}

function drawLegend(legend: Chart['legend']): string[] {
  const entries = [
    { mark: box(0, 18, COLOURS.safe), label: legend.solid },
    { mark: box(0, 18, COLOURS.safe, PALE), label: legend.pale },
    { mark: dot(12), label: legend.dot },
    { mark: box(0, 18, COLOURS.harmful), label: 'lost requests, or SIGKILL' },
  ];
  return entries
    .flatMap(({ mark, label }) => (label ? [[mark, text(24, 0, label)]] : []))
    .map((parts, index) => moved(index * 200, 0, parts));
}

const moved = (x: number, y: number, parts: string[]): string =>
  `<g transform="translate(${x} ${y})">${parts.join('')}</g>`;
const text = (x: number, y: number, content: string, more = ''): string =>
  `<text x="${x}" y="${y}" ${more}>${content}</text>`;
const dot = (x: number): string => `<circle cx="${x}" cy="-4" r="3" fill="white" stroke="${COLOURS.text}"/>`;
const box = (from: number, to: number, fill: string, opacity = 1): string =>
  `<rect x="${from}" y="-11" width="${to - from}" height="14" fill="${fill}" opacity="${opacity}"/>`;
