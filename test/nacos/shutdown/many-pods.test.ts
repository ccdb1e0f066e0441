import { setPriority } from 'node:os';
import pLimit from 'p-limit';
import { nacos, operator } from '../server.ts';
import { test } from './fixtures.ts';

// All sidecars share one machine and read one table of sockets. With 50, two cores need most of the budget for that.
const PODS = 30;
// Sidecars drop in priority once they listen. Started as fast as they can be, they queue up for the CPU.
const fewUntilReady = pLimit(4);

test.runIf(nacos.real)(`${PODS} pods that stop at once lose no request`, async ({ scene, expect }) => {
  const survivor = await scene.provider();
  const startPod = () => scene.pod({ 'caller-cache': '3s' });
  const pods = await Promise.all(Array.from({ length: PODS }, () => fewUntilReady(startPod)));
  // Together they would otherwise crowd out the one process that runs their apps and the caller.
  for (const { sidecar } of pods) setPriority(sidecar.child.pid, 19);
  const caller = await scene.caller();
  const load = scene.load(() => caller.call(), 100);
  await expect.poll(() => pods.every(({ app }) => app.received.length > 0)).toBe(true);

  const reports = await Promise.all(pods.map((pod) => scene.stopApp(pod)));
  const exits = await Promise.all(pods.map(({ sidecar }) => sidecar.terminate()));

  expect((await load.stop()).failures).toEqual([]);
  expect(reports.map(({ outcome }) => outcome)).toEqual(Array(PODS).fill('clean'));
  expect(exits.map(({ code }) => code)).toEqual(Array(PODS).fill(0));
  expect(await operator.instances(scene.service)).toMatchObject([{ ip: survivor.ip, enabled: true }]);

  await Promise.all(pods.map(({ app }) => app.start()));
  await expect.poll(() => operator.view(scene.service)).toHaveLength(PODS + 1);
});
