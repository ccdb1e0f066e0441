// Downloads and builds what the tests need, since nothing can be fetched inside the lab.
import { installFromConda } from '../conda.ts';
import { buildFatJar, java8 } from '../java-build.ts';
import { buildLine } from '../nacos/build.ts';

await buildLine('2');
await java8();
await installFromConda('charts', 'kubernetes-helm', 'kustomize');
for (const app of ['provider', 'caller', 'ribbon', 'gateway', 'dubbo-boot']) await buildFatJar(app);
