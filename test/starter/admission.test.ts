import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { send, sendOk } from '../../lab/http.ts';
import { buildApp } from '../../lab/java-build.ts';
import { attachStarter } from '../../lab/java-starter.ts';
import { APP_PORT } from '../../lab/java.ts';
import { createPod } from '../../lab/network.ts';
import { startPodSidecar } from '../../lab/pod-sidecar.ts';
import { until } from '../../lab/wait.ts';
import * as lab from './scene.ts';

const { operator, outFor, SERVING, STOPPING } = lab;
/** Long enough for a wrong registration or withdrawal to show in Nacos. */
const SHOWN_MS = 2500;
const jars = await buildApp('own-code');

function watch(service: string, { ip }: { ip: string }) {
  const instance = { service, ip, port: APP_PORT };
  return {
    instance,
    untilIn: () => until(`${service} to be listed`, () => operator.isVisible(instance)),
    // Gone, and not just disabled.
    untilOut: () => until(`${service} to be gone`, async () => !(await operator.find(instance))),
    async expectToStayOut() {
      await sleep(SHOWN_MS);
      expect(await operator.isVisible(instance)).toBe(false);
    },
  };
}

test.concurrent('with no sidecar, an app registers once its runners have returned', async (context) => {
  const scene = lab.scene(context);
  const pod = createPod();
  let firstSeenAt = 0;
  await (
    await scene.connect()
  ).subscribe({ service: 'warming' }, (hosts) => {
    if (hosts.length > 0) firstSeenAt ||= Date.now();
  });
  const app = await scene.attached('provider', {
    name: 'warming',
    pod,
    properties: { 'lab.runner-ms': 3000 },
  });
  await until('a subscriber to see it', () => firstSeenAt);
  expect(firstSeenAt).toBeGreaterThanOrEqual(app.times('runner-finished')[0]);

  // The hook counts even though no sidecar answers.
  await writeFile(join(app.folder, 'hook'), '');
  await watch('warming', pod).untilOut();
  await app.child.waitForLine('This pod is stopping');
});

test.concurrent('a runner that never returns keeps the app out only for a time', async (context) => {
  const properties = { 'lab.runner-ms': 3_600_000, 'nacos-prestop.runner-wait': '10s' };
  const app = await lab
    .scene(context)
    .attached('provider', { name: 'endless', jars, properties, startedAt: '@runner-started' });
  // Its start-up code finds the app itself, as it would without the starter.
  expect(await sendOk(`${app.url}/own/discovery-client/endless`)).toBe('1');
  await watch('endless', app.pod).untilIn();
  expect(app.child.output).toContain('perhaps because a runner never returns');
  expect(await app.told()).toMatchObject({ ready: true });
});

test.concurrent('an app is in Nacos while it is admitted, and overrules nobody', async (context) => {
  const scene = lab.scene(context);
  const pod = createPod();
  const own = watch('gated', pod);
  const extra = watch('gated-extra', pod);
  let sidecar = await scene.scriptedSidecar(pod, outFor('starting'));
  const app = await scene.attached('provider', {
    name: 'gated',
    services: ['gated-extra'],
    pod,
    jars,
  });
  await own.expectToStayOut();

  // A sidecar that dies while the app starts does not keep it out.
  await sidecar.child.stop('SIGKILL');
  await Promise.all([own.untilIn(), extra.untilIn()]);

  // Any other last answer stays in force.
  sidecar = await scene.scriptedSidecar(pod, outFor('offline'));
  await Promise.all([own.untilOut(), extra.untilOut()]);
  await sidecar.child.stop('SIGKILL');
  await sleep(SHOWN_MS);
  await own.expectToStayOut();
  sidecar = await scene.scriptedSidecar(pod, SERVING);
  await Promise.all([own.untilIn(), extra.untilIn()]);

  // Nacos would forget the operator's disable of an instance that had left.
  await operator.disable(own.instance);
  await own.expectToStayOut();
  await sidecar.say(STOPPING);
  await extra.untilOut();
  expect(await operator.find(own.instance)).toMatchObject({ enabled: false });
  await operator.enable(own.instance);
  await own.untilOut();

  await sendOk(`${app.url}/own/deregister`);
  await sidecar.say(SERVING);
  await extra.untilIn();
  await own.expectToStayOut();
  expect((await app.told()).services.map(({ service }) => service)).toEqual(['gated-extra']);
  expect(lab.complaintsOf(app)).toEqual([]);
});

test.concurrent(
  'a sidecar with no Nacos setting learns it from the app, which leaves no override',
  async (context) => {
    const pod = createPod();
    const own = watch('told-sidecar', pod);
    const starter = await attachStarter();
    const sidecar = await startPodSidecar(pod, ['--shared-dir', starter.folder, '--grace-period', '90s']);
    context.onTestFinished(() => sidecar.child.signal('SIGKILL'));
    context.onTestFailed(() => console.log(sidecar.child.output));
    const route = (path: string) => `http://${pod.ip}:18848/${path}`;
    const start = async (weight: number) => {
      const properties = { 'lab.runner-ms': 1500, 'spring.cloud.nacos.discovery.weight': weight };
      const app = await lab
        .scene(context)
        .attached('provider', { name: 'told-sidecar', pod, starter, properties });
      await own.untilIn();
      expect(await operator.find(own.instance)).toMatchObject({ weight });
      return app;
    };

    const app = await start(1);
    await until('the pod to be ready', async () => (await send(route('ready'))).status === 200);
    await sendOk(route('offline'), { method: 'POST', timeoutMs: 90_000 });
    expect(await operator.find(own.instance)).toBeUndefined();
    await sendOk(route('online'), { method: 'POST' });
    await own.untilIn();

    expect(await sidecar.prestop()).toMatchObject({ outcome: 'clean' });
    expect(await operator.find(own.instance)).toBeUndefined();
    await app.child.stop('SIGTERM', 60_000);
    expect(app.child.output).toContain('De-registration finished');
    expect(app.child.output, "Spring Cloud Alibaba's sleep").not.toContain('Graceful shutdown wait time');
    await start(7);
  },
);
