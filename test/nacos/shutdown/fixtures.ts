import { test as base } from 'vitest';
import { hasLoopbackAliases } from '../../../lab/loopback.ts';
import { run } from '../../../lab/process.ts';
import { CALLER_CACHE_MS, Scene } from '../../../lab/scene/scene.ts';
import { runCommand, type Flags } from '../../../lab/sidecar.ts';
import { hasGrpc, line, nacos, operator } from '../server.ts';
import { takeTurn } from './machine.ts';

/** How long a push is given to reach this line's usual subscriber. r-nacos does not tell gRPC from UDP. */
export const DELIVERY_MS = hasGrpc && line !== 'r-nacos' ? 1000 : 11_000;
export const HOLD_MS = DELIVERY_MS + CALLER_CACHE_MS;
export const MIN_HOLD_MS = 2000;
/** Twice this is when a sidecar gives up on an app that nobody stops. */
export const SHORT_GRACE = { 'grace-period': '5s', 'drain-time': '1s' };

export function runRestore(flags: Flags) {
  const access = { nacos: nacos.url, username: nacos.username };
  return runCommand('restore', { ...access, ...flags }, { env: { PRESTOP_PASSWORD: nacos.password } });
}

async function whatIsMissing(): Promise<string | undefined> {
  if (!(await hasLoopbackAliases()))
    return 'each pod needs its own address in 127/8, and only 127.0.0.1 answers';
  if ((await run('ss', ['--version'])).code !== 0)
    return 'the sidecar sees traffic through ss: install iproute2';
  return undefined;
}

const missing = await whatIsMissing();
if (missing) console.warn(`The shutdown tests are skipped: ${missing}.`);

export const test = base.extend<{ scene: Scene }>({
  scene: async ({ skip, onTestFailed }, use) => {
    skip(missing !== undefined, missing);
    const turn = await takeTurn();
    const scene = new Scene(operator);
    await use(scene);
    const stallMs = turn.end();
    await scene.close();

    onTestFailed(() => {
      scene.printSidecarLogs();
      console.error(`The longest stall of the test's apps and callers was ${stallMs} ms`);
    });
  },
});

/** Left out on the stand-in, which keeps `npm test` under a minute. */
export const slowTest = nacos.real ? test : test.skip;

/** For a table of like cases: the stand-in runs one, and real servers run all. */
export const slowUnless = (isMainCase: boolean) => (isMainCase ? test : slowTest);
