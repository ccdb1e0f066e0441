// Downloads and builds what the tests need, since nothing can be fetched inside the lab.
import { buildFatJar, java8 } from '../../../lab/java-build.ts';
import { buildLine } from '../../../lab/nacos/build.ts';

await buildLine('2');
await java8();
for (const app of ['provider', 'caller', 'ribbon', 'gateway', 'dubbo-boot']) await buildFatJar(app);
