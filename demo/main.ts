import { program } from 'commander';
import { unique } from '../lab/unique.ts';
import { messageOf } from '../src/errors.ts';
import { nacosPrestop, sleepRecipe } from './contenders.ts';
import { findNetwork } from './network.ts';
import { INTRODUCTION, startTimeline, summary } from './output.ts';
import { findRegistry } from './registry.ts';
import { deploy, rollOut } from './rollout.ts';

const CONTENDERS = [sleepRecipe, nacosPrestop];

async function demo(address: string | undefined): Promise<void> {
  console.log(INTRODUCTION);
  const operator = await findRegistry(address);
  const network = await findNetwork();
  if (network.shortfall) console.log(`\n${network.shortfall}\n`);

  console.log('Starting the old pods and the callers');
  const deployments = await Promise.all(
    CONTENDERS.map((contender) =>
      deploy({ operator, network, contender, service: unique('nacos-prestop-demo') }),
    ),
  );

  const say = startTimeline(CONTENDERS.map(({ name }) => name));
  const results = await Promise.all(
    deployments.map((deployment, column) => rollOut(deployment, (what) => say(column, what))),
  );
  console.log(`\n${summary(results)}`);

  const { lost } = results[CONTENDERS.indexOf(nacosPrestop)];
  if (lost > 0) program.error(`\nnacos-prestop lost ${lost} requests. It must lose none.`);
}

function giveUp(error: unknown): never {
  return program.error(`The demo could not run: ${messageOf(error)}`);
}

const options = program
  .name('npm run demo --')
  .description('Rolls out a service with a sleep hook and with the sidecar, and counts the lost requests')
  .option('--nacos <server>', 'a real Nacos, up to 3.1. A login goes in NACOS_USERNAME and NACOS_PASSWORD')
  .parse()
  .opts();

// Exiting ends the children, and the new pods with them.
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => process.exit(1));
process.on('unhandledRejection', giveUp);
await demo(options.nacos).catch(giveUp);
process.exit(0);
