import type { TestContext } from 'vitest';
import { sendOk } from '../../lab/http.ts';
import { until } from '../../lab/wait.ts';
import { deployment, envOf, injected, podOf } from '../manifest/support.ts';
import { scenario, scene } from './scene.ts';

const DRAIN_MS = 10_000;
const ENDLESS_MS = 120_000;
const POOL_THREADS = 8;
const SCA_SLEEP_MS = /(?<=Graceful shutdown wait time is )\d+/g;

/** A 5 s phase, and 2 s each for the executor and the scheduler. */
const manifest = injected(deployment({ env: {} }), {
  workload: ['web'],
  nacos: 'unused',
  spring: true,
  starter: false,
  drainTime: `${DRAIN_MS}ms`,
});
const INJECTED = envOf(podOf(manifest).app);

/** Sends SIGTERM to a stock provider in the middle of a request, a scheduled task and a queue of others. */
async function stopDuringWork(context: TestContext, env: Record<string, string>, workMs: number) {
  const app = await scene(context).app('provider', {
    name: `variables-${context.task.id}`,
    env,
    properties: {
      // The app's own application.properties would set the same things.
      'spring.config.name': 'none',
      'lab.cron': '* * * * * *',
      // Spring starts new runs until the last request has ended, so a whole run must fit the scheduler's wait.
      'lab.scheduled-ms': workMs / 2,
    },
  });
  await sendOk(`${app.url}/hello`);
  await app.child.waitForLine('@scheduled-started');
  const request = sendOk(`${app.url}/slow?ms=${workMs}`, { timeoutMs: ENDLESS_MS }).then(
    () => 'answered',
    () => 'cut',
  );
  await Promise.all(
    Array.from({ length: POOL_THREADS + 1 }, () => sendOk(`${app.url}/async?ms=${workMs / 2}`)),
  );
  await until('the request to start', () => app.times('slow-started').length > 0);

  const sigtermAt = Date.now();
  const { signal } = await app.child.stop('SIGTERM', ENDLESS_MS / 3);
  const stoppedMs = Date.now() - sigtermAt;
  scene(context).print({ stoppedMs });
  context.onTestFailed(() => console.log(app.child.output));
  context.expect(signal, 'killed').not.toBe('SIGKILL');
  return { app, request: await request, stoppedMs, log: app.child.output };
}

scenario('without --spring, SIGTERM brings a 10 s sleep and then cuts all work off', async (context) => {
  const { expect } = context;
  // Boot would wait 30 s for the running tasks before it interrupts them.
  const env = { SPRING_LIFECYCLE_TIMEOUTPERSHUTDOWNPHASE: '1s' };
  const { app, request, log } = await stopDuringWork(context, env, ENDLESS_MS);
  expect(log.match(SCA_SLEEP_MS)).toEqual(['10000']);
  expect(log).not.toContain('Commencing graceful shutdown');
  expect(request).toBe('cut');
  expect(log).toContain('async was interrupted');
  expect(log).toContain('scheduled was interrupted');
  expect(app.times('async-started')).toHaveLength(POOL_THREADS);
});

scenario('with --spring, running and queued work finishes, with no sleep before it', async (context) => {
  const { expect } = context;
  const { app, request, log } = await stopDuringWork(context, INJECTED, 3_000);
  expect(log).not.toMatch(SCA_SLEEP_MS);
  expect(request).toBe('answered');
  expect(app.times('async-finished')).toHaveLength(POOL_THREADS + 1);
  expect(app.times('scheduled-finished')).toHaveLength(app.times('scheduled-started').length);
  expect(log).not.toMatch(/Timed out|was interrupted/);
});

scenario('with --spring, each wait ends as set, and the app still closes its beans', async (context) => {
  const { expect } = context;
  const { app, log, stoppedMs } = await stopDuringWork(context, INJECTED, ENDLESS_MS);
  expect(log.match(/(?<=timeout of )\d+/g)).toEqual(['5000']);
  expect(log).toContain("Timed out while waiting for executor 'applicationTaskExecutor'");
  expect(log).toContain("Timed out while waiting for executor 'taskScheduler'");
  expect(log).not.toMatch(/(async|scheduled) was interrupted/);
  expect(app.times('close-finished')).toHaveLength(1);
  expect(stoppedMs).toBeGreaterThanOrEqual(0.9 * DRAIN_MS);
});
