import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test, type TestContext } from 'vitest';
import { call, reach } from '../../lab/rollout.ts';
import { until } from '../../lab/wait.ts';
import * as lab from './scene.ts';
import { shortCaches } from './variables.ts';

const { CACHE_ON, LONG_TTL, SLOW_RIBBON } = lab;
const { env } = await shortCaches();
/** Delivery and the declared cache, with a second to spare. */
const PAST_THE_DECLARATION_MS = 3000;

/** Starts a caller of the service `name`, with bootstrap-style Nacos Config if any is given. */
async function startCaller(context: TestContext, app: string, name: string, { config = [], ...options }) {
  const scene = lab.scene(context);
  const [leaving] = await Promise.all([scene.provider([name]), scene.provider([name])]);
  if (config.length > 0) await lab.publishConfig(name, config);
  const properties = config.length > 0 ? lab.loadConfig.bootstrap() : {};
  const caller = await scene.app(app, { name, env, properties, ...options });
  expect(caller.child.output.includes(lab.CONFIG_MARK)).toBe(config.length > 0);
  const stillCalls = async () =>
    [await call(caller, name), await call(caller, name)].includes(leaving.pod.ip);

  async function withdraw() {
    await reach(caller, name, leaving);
    // Ribbon refreshes once after a second, whatever its interval.
    await sleep(1500);
    await lab.operator.disable(leaving.instances[0]);
  }

  return {
    child: caller.child,
    async expectToLetGo() {
      await withdraw();
      // Shorter than the stock caches, which would end by themselves.
      await until('the caller to let go', async () => !(await stillCalls()), { timeoutMs: 20_000 });
    },
    async expectToHoldOn() {
      await withdraw();
      await sleep(PAST_THE_DECLARATION_MS);
      expect(await stillCalls()).toBe(true);
    },
  };
}

// shutdown.test.ts has Ribbon and the import style under load.
test.concurrent.for([
  ['boot2', 'caller-boot2', { config: [CACHE_ON, LONG_TTL] }],
  [
    'boot2-lazy',
    'caller-boot2',
    { config: [CACHE_ON, LONG_TTL], args: ['--spring.main.lazy-initialization=true'] },
  ],
  ['boot4-arguments', 'caller-boot4', { args: [`--${CACHE_ON}`, `--${LONG_TTL}`] }],
  ['perclient', 'ribbon', { env: { ...env, PERCLIENT_RIBBON_SERVERLISTREFRESHINTERVAL: '3600000' } }],
] as const)('short caches outrank a cache of an hour: %s', async ([name, app, options], context) => {
  await (await startCaller(context, app, name, options)).expectToLetGo();
});

test.concurrent(
  'short caches outrank an interval that reaches a running app through Nacos Config',
  async (context) => {
    const caller = await startCaller(context, 'ribbon', 'refreshed', { config: ['unrelated=1'] });
    await lab.publishConfig('refreshed', [SLOW_RIBBON]);
    await caller.child.waitForLine('Refresh keys changed');
    await caller.expectToLetGo();
  },
);

test.concurrent(
  'control: without the file, the app starts and Nacos Config outranks the variables',
  async (context) => {
    const options = { config: [SLOW_RIBBON], env: { ...env, SPRING_MAIN_SOURCES: '' } };
    await (await startCaller(context, 'ribbon', 'unranked', options)).expectToHoldOn();
  },
);
