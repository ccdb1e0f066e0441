// Downloads and builds what the Java suites need, since nothing can be fetched under isolate.sh.
import { buildApp } from './java-build.ts';
import { javaOf } from './jdk.ts';
import { buildLine } from './nacos/build.ts';

async function buildApps() {
  for (const name of ['provider', 'caller', 'ribbon', 'gateway', 'dubbo']) await buildApp(name);
}

console.error('Preparing Nacos and the Java apps. The first time takes a few minutes.');
await Promise.all([buildLine('2').then(() => javaOf(8)), buildApps()]);
