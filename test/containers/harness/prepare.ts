// Downloads and builds what the tests need, since nothing can be fetched inside the lab.
import { installFromConda } from '../../../lab/conda.ts';
import { buildFatJar, java8 } from '../../../lab/java-build.ts';
import { buildLine } from '../../../lab/nacos/build.ts';

await buildLine('2');
await java8();
await installFromConda('charts', 'kubernetes-helm', 'kustomize');
for (const app of ['provider', 'caller', 'ribbon', 'gateway', 'dubbo-boot']) await buildFatJar(app);
