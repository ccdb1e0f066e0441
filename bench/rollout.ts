// Whole rollouts on the lab's kubelet, with each contender in each case: npm run bench:rollout
import { cpus } from 'node:os';
import type { V1Pod } from '@kubernetes/client-node';
import { Option, program } from 'commander';
import pLimit from 'p-limit';
import { Operator } from '../lab/clients/operator.ts';
import { labNodeIp } from '../lab/containers/engines.ts';
import { javaApp } from '../lab/kubelet/java.ts';
import { Namespace } from '../lab/kubelet/namespace.ts';
import { NACOS_PORT } from '../lab/kubelet/ports.ts';
import setUpKubelet from '../lab/kubelet/setup.ts';
import { CONTENDERS, SIDECAR } from './contenders.ts';
import { watchCpu } from './cpu.ts';
import { inLab } from './in-lab.ts';
import { onlyOption, parseCount } from './options.ts';
import { progress, save, seconds } from './output.ts';
import { CASES, type Case } from './rollout/cases.ts';
import { reportOf } from './rollout/report.ts';
import { Trial, type Result } from './rollout/trial.ts';

const COMPARED = CONTENDERS.filter(({ id }) =>
  ['sigterm', 'framework', 'sleep10', 'sleep35', SIDECAR].includes(id),
);

const options = program
  .name('npm run bench:rollout --')
  .description('Rolls out unmodified Spring apps under load on a real kubelet, with each contender.')
  .addOption(new Option('--quick', 'only the Deployment').implies({ case: ['deployment'] }))
  .addOption(onlyOption('case', CASES))
  .addOption(onlyOption('contender', COMPARED))
  .option(
    '--at-once <count>',
    'rollouts side by side: each keeps one processor busy',
    parseCount,
    cpus().length,
  )
  .option('--out <folder>', 'where the table, JSON and chart go', 'bench-results/rollout')
  .parse()
  .opts();

const contenders = COMPARED.filter(({ id }) => options.contender.includes(id));
const limit = pLimit(options.atOnce);

interface Lab {
  nacos: Operator;
  stockCallers: V1Pod[];
  injectedCallers: V1Pod[];
}

/** A LoadBalancer and a Ribbon caller. */
async function startCallers(isInjected: boolean): Promise<V1Pod[]> {
  const namespace = await Namespace.create('privileged');
  const start = async (app: string): Promise<V1Pod[]> => {
    await namespace.apply(await javaApp(app, { name: app, isControl: !isInjected }));
    return namespace.readyPods(app, 1);
  };
  return (await Promise.all(['caller', 'ribbon'].map(start))).flat();
}

/** Resolves when the case's last rollout has ended. The results follow once the callers' caches have run out. */
async function runCase(given: Case, lab: Lab): Promise<{ results: Promise<Result[]> }> {
  progress(`${given.label}: starting the pods`);
  // The longest waits begin first.
  const ordered = contenders.toSorted((a, b) => (b.hook?.sleepSeconds ?? 0) - (a.hook?.sleepSeconds ?? 0));
  const trials = await limit.map(ordered, (contender) => Trial.start(given, contender, lab.nacos));
  await Promise.all(
    trials.map((trial) =>
      trial.load(trial.contender.id === SIDECAR ? lab.injectedCallers : lab.stockCallers),
    ),
  );
  const results: Promise<Result>[] = [];
  await limit.map(trials, async (trial) => {
    progress(`${given.label}, ${trial.contender.label}: begins`);
    const acted = await trial.act();
    results.push(trial.finish(acted).then((result) => tell(trial, result)));
  });
  return { results: Promise.all(results) };
}

function tell({ given, contender }: Trial, result: Result): Result {
  const { lost, sent, endMs, terminatingMs, spoiledBy } = result;
  progress(
    `${given.label}, ${contender.label}: lost ${lost} of ${sent} in ${seconds(endMs)}, ${seconds(terminatingMs)} terminating`,
  );
  for (const why of spoiledBy) progress(`  Do not trust this result: ${why}`);
  return result;
}

async function run(): Promise<void> {
  progress('Starting Nacos, building the images, and starting the callers');
  await setUpKubelet();
  const nacos = await Operator.connect({ url: `http://${labNodeIp()}:${NACOS_PORT}/nacos` });
  const lab = { nacos, stockCallers: await startCallers(false), injectedCallers: await startCallers(true) };
  const cpuBusy = watchCpu();
  const pending: Promise<Result[]>[] = [];
  for (const given of CASES.filter(({ id }) => options.case.includes(id)))
    pending.push((await runCase(given, lab)).results);

  const results = (await Promise.all(pending)).flat();
  const data = { nacos: nacos.version, atOnce: options.atOnce, cpuBusy: cpuBusy(), results };
  console.log(`\n${await save(options.out, { ...reportOf(results, contenders), data })}`);
  progress(`Wrote table.md, results.json and chart.svg to ${options.out}/`);
  // Taking the lab down ends Nacos and the pods.
  process.exit(results.some(({ spoiledBy }) => spoiledBy.length > 0) ? 1 : 0);
}

await inLab({ engines: ['docker', 'kubernetes'], prepare: () => import('../lab/kubelet/prepare.ts'), run });
