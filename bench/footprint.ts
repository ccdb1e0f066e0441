// What the sidecar itself costs, in its real image against real Nacos: npm run bench:footprint [-- --soak]
import Table from 'cli-table3';
import { cpus, loadavg } from 'node:os';
import { parseArgs } from 'node:util';
import { buildImages, labNodeIp } from '../lab/containers/engines.ts';
import { buildLine } from '../lab/nacos/build.ts';
import { startNacos } from '../lab/nacos/server.ts';
import { measure, type Figure } from './footprint/measures.ts';
import { soak } from './footprint/soak.ts';
import { NACOS_PORT, SETUPS } from './footprint/subject.ts';
import { inLab } from './in-lab.ts';

const { values } = parseArgs({
  options: { soak: { type: 'boolean' }, seconds: { type: 'string', default: '60' } },
});

function cell({ value, unit, limit }: Figure): string {
  const verdict = limit === undefined ? '' : ` (${value > limit ? 'OVER' : 'target'} ${limit})`;
  return `${Number(value.toFixed(1))} ${unit}${verdict}`;
}

function print(columns: Figure[][]): void {
  const head = ['', ...SETUPS.map(({ name }) => name)];
  const table = new Table({ head, style: { head: [], border: [], compact: true } });
  for (const [row, { name }] of columns[0].entries())
    table.push([name, ...columns.map((figures) => cell(figures[row]))]);
  console.log(table.toString());
  console.log(
    `${cpus().length} x ${cpus()[0].model}; load average ${loadavg()[1].toFixed(1)} over 5 minutes`,
  );
}

async function benchmark(): Promise<void> {
  await buildImages();
  const nacos = await startNacos({ line: '2', host: labNodeIp(), port: NACOS_PORT });
  try {
    print(await (values.soak ? Promise.all(SETUPS.map(soak)) : measure(SETUPS, Number(values.seconds))));
  } finally {
    await nacos.stop();
  }
}

await inLab({ engines: ['docker'], prepare: () => buildLine('2'), run: benchmark });
