import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { startLoad } from '../../lab/load.ts';
import { configure, createPod } from '../../lab/network.ts';
import { call, reach } from '../../lab/rollout.ts';
import { until } from '../../lab/wait.ts';
import { expectObservers } from './observers.ts';
import * as lab from './scene.ts';
import { entryOf } from './service.ts';

const DUBBO_PORT = 20880;

test.concurrent.for([
  ['3.3', 'dubbo-boot', { isFatJar: true }],
  ['2.7', 'dubbo-boot2', {}],
] as const)(
  'Dubbo %s registers when admitted, withdraws itself, and acknowledges',
  async ([, app, options], context) => {
    const scene = lab.scene(context);
    const start = (name: string, properties: object, pod = createPod()) =>
      scene.attached(app, { name, pod, properties: { ...properties }, ...options });
    const pod = createPod();
    const instance = { service: `providers:lab.Greeter::${app}`, ip: pod.ip, port: DUBBO_PORT };
    const scripted = await scene.scriptedSidecar(pod, lab.outFor('starting'));
    const provider = await start(app, { 'lab.provides': app }, pod);
    const sibling = await start(app, { 'lab.provides': app });
    const consumer = await start(`${app}-consumer`, { 'lab.calls': app });

    const told = await provider.told();
    expect(told).toMatchObject({
      nacos: [{ servers: lab.nacos, namespace: '' }],
      ready: true,
      withdraws: true,
    });
    expect(told.services).toContainEqual({ ...instance, namespace: '', group: 'DEFAULT_GROUP' });
    const listed = async () =>
      (await Promise.all(told.services.map((each) => lab.operator.find(each)))).filter(Boolean);
    expect(await listed()).toEqual([]);
    expect(await consumer.told()).toEqual({ v: 1, ready: true, registers: false, acknowledges: true });
    await expectObservers(consumer);

    await reach(consumer, app, sibling);
    const load = startLoad(50, () => call(consumer, app));
    context.onTestFinished(() => load.stop().then(() => {}));

    // A hook that no SIGTERM follows.
    for (const state of [lab.SERVING, lab.STOPPING, lab.SERVING]) {
      await scripted.say(state);
      const expected = state.admitted ? told.services.length : 0;
      await until('Nacos to follow', async () => (await listed()).length === expected);
      await (state.admitted ? reach(consumer, app, provider) : sleep(1500));
    }

    await scripted.child.stop('SIGKILL');
    const sidecar = await scene.sidecar(pod, '--shared-dir', provider.folder);
    await until('the plan', async () => entryOf(await sidecar.plan(), consumer));
    await reach(consumer, app, provider);
    const report = await sidecar.prestop();
    const left = await listed();
    await provider.child.stop('SIGKILL');
    await sleep(1000);
    const { sent, failures } = await load.stop();

    scene.print({ releasedMs: report.heldMs, sent, lost: failures.length });
    expect(failures.slice(0, 3)).toEqual([]);
    expect(left).toEqual([]);
    expect(entryOf(report, consumer)).toMatchObject({ source: 'ack' });
    expect(report.callers.filter(({ source }) => source !== 'ack')).toEqual([]);
    expect([provider, sibling, consumer].flatMap(lab.complaintsOf)).toEqual([]);
  },
);

test.concurrent(
  'a stopping provider tells a consumer that Nacos does not reach, and is called again when it returns',
  async (context) => {
    const scene = lab.scene(context);
    const pod = createPod();
    const sidecar = await scene.scriptedSidecar(pod, lab.SERVING);
    const options = { name: 'told', properties: { 'lab.provides': 'told' } };
    const provider = await scene.attached('dubbo-boot', { ...options, pod });
    const sibling = await scene.app('dubbo', { name: 'dubbo-survivor', services: ['told'] });
    const consumer = await scene.app('dubbo', { name: 'told-consumer' });
    await reach(consumer, 'told', provider);
    await reach(consumer, 'told', sibling);
    configure({ enter: [] }, [`rule add to ${consumer.pod.ip} ipproto tcp sport 9848 blackhole`]);

    await sidecar.say(lab.STOPPING);
    await until('twenty calls that all reach the sibling', async () => {
      const answers = await Promise.all(Array.from({ length: 20 }, () => call(consumer, 'told')));
      return answers.every((ip) => ip === sibling.pod.ip);
    });
    await sidecar.say(lab.SERVING);
    await reach(consumer, 'told', provider);
  },
);
