import '../../lab/prepare.ts';
import { buildStarter } from '../../lab/java-starter.ts';

await buildStarter();
