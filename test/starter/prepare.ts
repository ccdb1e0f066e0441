// Downloads and builds what this suite needs, since nothing can be fetched under isolate.sh.
import { buildApp, buildNacosClient, java8 } from '../../lab/java-build.ts';
import { buildLine } from '../../lab/nacos/build.ts';
import { BROKERS, CONSUMERS, prepareBroker } from './brokers.ts';
import { buildStarter } from './build.ts';

async function buildApps() {
  for (const app of [
    'caller',
    'ribbon',
    'gateway',
    'caller-boot2',
    'caller-boot4',
    'own-cache',
    ...CONSUMERS,
  ])
    await buildApp(app);
  await buildNacosClient('1.4.6');
}

async function buildTheRest() {
  await buildLine('2');
  await java8();
  await buildStarter();
  for (const broker of BROKERS) await prepareBroker(broker);
}

await Promise.all([buildApps(), buildTheRest()]);
