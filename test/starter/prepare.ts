// Downloads and builds what this suite needs, since nothing can be fetched under isolate.sh.
import { buildApp, buildFatJar, buildNacosClient } from '../../lab/java-build.ts';
import { buildStarter } from '../../lab/java-starter.ts';
import { javaOf } from '../../lab/jdk.ts';
import { buildLine } from '../../lab/nacos/build.ts';
import { BROKERS, CONSUMERS, prepareBroker } from './brokers.ts';

const CALLERS = ['ribbon', 'caller-boot2', 'caller', 'caller-boot4', 'gateway'];

async function buildApps() {
  for (const app of [...CALLERS, 'dubbo-boot']) await buildFatJar(app);
  for (const app of CALLERS) await buildApp(app);
  for (const version of ['1.4.6', '1.3.3']) await buildNacosClient(version);
}

async function buildTheRest() {
  await buildLine('2');
  await javaOf(8);
  await buildStarter();
  for (const app of [
    'provider',
    'dubbo',
    'dubbo-boot',
    'dubbo-boot2',
    'own-code',
    'other-agent',
    ...CONSUMERS,
  ])
    await buildApp(app);
  for (const broker of BROKERS) await prepareBroker(broker);
}

await Promise.all([buildApps(), buildTheRest()]);
