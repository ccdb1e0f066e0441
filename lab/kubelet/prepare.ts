// Downloads and builds what the tests need, since nothing can be fetched inside the lab.
import { installFromConda } from '../conda.ts';
import { buildFatJar } from '../java-build.ts';
import { javaOf } from '../jdk.ts';
import { buildLine } from '../nacos/build.ts';

await buildLine('2');
await javaOf(8);
await installFromConda('charts', 'kubernetes-helm', 'kustomize');
for (const app of ['provider', 'caller', 'ribbon', 'gateway', 'dubbo-boot']) await buildFatJar(app);
