import { mkdir, writeFile } from 'node:fs/promises';
import { cpus, totalmem } from 'node:os';
import { join } from 'node:path';
import { InvalidArgumentError, Option, program } from 'commander';
import { Operator } from '../lab/clients/operator.ts';
import { startApp } from '../lab/java.ts';
import { startNacos } from '../lab/nacos/server.ts';
import { nodeIp } from '../lab/network.ts';
import { renderChart } from './chart.ts';
import { CONTENDERS } from './contenders.ts';
import { BUSY_PER_SECOND, FLEETS, RARE_PER_SECOND, startCaller } from './fleets.ts';
import { progress, runRound } from './round.ts';
import { summarise } from './summary.ts';
import { renderTables } from './table.ts';
import { type Cell, CLOSE_MS, type Lab, type Result, serviceOf, survivorName } from './trial.ts';

const idsOf = (items: { id: string }[]) => items.map((item) => item.id);

function parseRounds(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError('Give a whole number, 1 or more.');
  return Number(text);
}

const options = program
  .name('npm run bench --')
  .description(
    'Stops real Spring and Dubbo apps under load, with each contender against each fleet of callers.',
  )
  .addOption(
    new Option('--quick', 'one round, without the slow fleet').implies({
      rounds: 1,
      fleet: idsOf(FLEETS).filter((id) => id !== 'slow'),
    }),
  )
  .option('--rounds <count>', 'shutdowns in each cell', parseRounds, 4)
  .addOption(new Option('--fleet <id...>', 'only these fleets').choices(idsOf(FLEETS)))
  .addOption(new Option('--contender <id...>', 'only these contenders').choices(idsOf(CONTENDERS)))
  .option('--out <folder>', 'where the table, JSON and chart go', 'bench-results')
  .parse()
  .opts();

const fleets = FLEETS.filter(({ id }) => options.fleet?.includes(id) ?? true);
// Hooks fire in this order. The longest waits begin first, and the sidecar's before any JVM is exiting.
const contenders = CONTENDERS.filter(({ id }) => options.contender?.includes(id) ?? true).toReversed();
const rounds: Cell[][] = Array.from({ length: options.rounds }, (_, index) =>
  contenders.flatMap((contender) => fleets.map((fleet) => ({ fleet, contender, round: index + 1 }))),
);

/** Nacos, the callers, and for each kind of provider one JVM that stays up in all of its services. */
async function startLab(): Promise<Lab> {
  const { address: nacos, url } = await startNacos({ line: '2', host: nodeIp(), port: 8848 });
  for (const provider of new Set(fleets.map((fleet) => fleet.provider))) {
    const cells = rounds.flat().filter((cell) => cell.fleet.provider === provider);
    const survivor = await startApp(provider, {
      nacos,
      name: survivorName(provider),
      services: cells.map(serviceOf),
    });
    await survivor.archiveClasses();
  }
  const callers = [...new Set(fleets.flatMap((fleet) => fleet.callers))];
  const apps = await Promise.all(
    callers.map(async (each) => [each, await startCaller(each, nacos)] as const),
  );
  return { nacos, operator: await Operator.connect({ url }), callers: new Map(apps) };
}

async function save(lab: Lab, results: Result[], cpuBusy: number[]): Promise<string> {
  const summary = summarise(results);
  const tables = await renderTables(summary);
  const setUp = {
    date: new Date().toISOString(),
    cpu: `${cpus().length} x ${cpus()[0].model}`,
    memoryGiB: Math.round(totalmem() / 2 ** 30),
    node: process.version,
    nacos: lab.operator.version,
    busyPerSecond: BUSY_PER_SECOND,
    rarePerSecond: RARE_PER_SECOND,
    closeMs: CLOSE_MS,
    cpuBusy,
  };
  await mkdir(options.out, { recursive: true });
  await writeFile(join(options.out, 'results.json'), JSON.stringify({ setUp, summary, results }, null, 2));
  await writeFile(join(options.out, 'table.md'), tables);
  await writeFile(join(options.out, 'chart.svg'), renderChart(summary));
  return tables;
}

progress('Starting Nacos and the callers');
const lab = await startLab();
// Each cache starts at a random point of its cycle, and the rounds step evenly through the rest of it.
const phases = new Map([...lab.callers.keys()].map((caller) => [caller, Math.random()]));
const results: Result[] = [];
const cpuBusy: number[] = [];
let tables = '';
for (const [index, cells] of rounds.entries()) {
  progress(`Round ${index + 1} of ${rounds.length}`);
  const round = await runRound(lab, cells, (caller) => phases.get(caller)! + index / rounds.length);
  results.push(...round.results);
  cpuBusy.push(round.cpuBusy);
  progress(`  the processors were ${Math.round(100 * round.cpuBusy)}% busy during these shutdowns`);
  tables = await save(lab, results, cpuBusy);
}
console.log(`\n${tables}`);
progress(`Wrote table.md, results.json and chart.svg to ${options.out}/`);

const spoiled = results.filter((result) => result.lostBeforeHook > 0);
if (spoiled.length > 0)
  progress(`Do not trust this run: ${spoiled.length} cells lost requests before their hook`);
// isolate.sh ends Nacos and the apps.
process.exit(spoiled.length > 0 ? 1 : 0);
