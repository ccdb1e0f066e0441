import '../lab/prepare.ts';
import { buildStarter } from '../test/starter/build.ts';

await buildStarter();
