// What every comparison prints and saves.
import { mkdir, writeFile } from 'node:fs/promises';
import { cpus, totalmem } from 'node:os';
import { join } from 'node:path';
import { format } from 'prettier';

export const seconds = (ms: number | undefined): string =>
  ms === undefined ? '-' : `${(ms / 1000).toFixed(1)} s`;

export function progress(text: string): void {
  console.error(`[${new Date(performance.now()).toISOString().slice(14, 19)}] ${text}`);
}

/** A table under its heading. */
export function section(title: string, head: string[], rows: string[][]): string {
  const lines = [head, head.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`);
  return `### ${title}\n\n${lines.join('\n')}`;
}

export interface Output {
  sections: string[];
  chart: string;
  data: object;
}

/** Returns the tables as aligned Markdown, which reads on a terminal and pastes into the docs. */
export async function save(folder: string, { sections, chart, data }: Output): Promise<string> {
  const tables = await format(sections.join('\n\n'), { parser: 'markdown' });
  const machine = {
    cpu: `${cpus().length} x ${cpus()[0].model}`,
    memoryGiB: Math.round(totalmem() / 2 ** 30),
    node: process.version,
  };
  const json = JSON.stringify({ date: new Date(), machine, ...data }, null, 2);
  await mkdir(folder, { recursive: true });
  await writeFile(join(folder, 'results.json'), json);
  await writeFile(join(folder, 'table.md'), tables);
  await writeFile(join(folder, 'chart.svg'), chart);
  return tables;
}
