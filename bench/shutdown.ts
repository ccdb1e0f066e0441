// Single shutdowns, with each contender against each fleet of callers: npm run bench
import { Option, program } from 'commander';
import { Operator } from '../lab/clients/operator.ts';
import { startApp } from '../lab/java.ts';
import { startNacos } from '../lab/nacos/server.ts';
import { nodeIp } from '../lab/network.ts';
import { CONTENDERS } from './contenders.ts';
import { idsOf, onlyOption, parseCount } from './options.ts';
import { progress, save } from './output.ts';
import { FLEETS, startCaller } from './shutdown/fleets.ts';
import { chartOf, sectionsOf } from './shutdown/report.ts';
import { summarise } from './shutdown/summary.ts';
import { type Cell, type Lab, type Result, serviceOf, survivorName } from './shutdown/trial.ts';
import { runWave, wavesOf } from './shutdown/wave.ts';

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
  .option('--rounds <count>', 'shutdowns in each cell', parseCount, 4)
  .addOption(onlyOption('fleet', FLEETS))
  .addOption(onlyOption('contender', CONTENDERS))
  .option('--out <folder>', 'where the table, JSON and chart go', 'bench-results')
  .parse()
  .opts();

const fleets = FLEETS.filter(({ id }) => options.fleet.includes(id));
// Hooks fire in this order. The longest waits begin first, and the sidecar's before any JVM is exiting.
const contenders = CONTENDERS.filter(({ id }) => options.contender.includes(id)).toReversed();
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

progress('Starting Nacos and the callers');
const lab = await startLab();
// Each cache starts at a random point of its cycle, and the rounds step evenly through the rest of it.
const phases = new Map([...lab.callers.keys()].map((caller) => [caller, Math.random()]));
const results: Result[] = [];
const cpuBusy: number[] = [];
let tables = '';
for (const [index, cells] of rounds.entries()) {
  progress(`Round ${index + 1} of ${rounds.length}`);
  for (const wave of wavesOf(cells)) {
    const done = await runWave(lab, wave, (caller) => phases.get(caller)! + index / rounds.length);
    results.push(...done.results);
    cpuBusy.push(done.cpuBusy);
    progress(`  the processors were ${Math.round(100 * done.cpuBusy)}% busy during these shutdowns`);
  }
  const summary = summarise(results);
  const data = { nacos: lab.operator.version, cpuBusy, summary, results };
  tables = await save(options.out, { sections: sectionsOf(summary), chart: chartOf(summary), data });
}
console.log(`\n${tables}`);
progress(`Wrote table.md, results.json and chart.svg to ${options.out}/`);

const spoiled = results.filter((result) => result.lostBeforeHook > 0);
if (spoiled.length > 0)
  progress(`Do not trust this run: ${spoiled.length} cells lost requests before their hook`);
// isolate.sh ends Nacos and the apps.
process.exit(spoiled.length > 0 ? 1 : 0);
