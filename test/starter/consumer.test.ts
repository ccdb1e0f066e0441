import { expect, test } from 'vitest';
import { sendOk } from '../../lab/http.ts';
import { APP_PORT, type JavaApp } from '../../lab/java.ts';
import { configure, createPod, nodeIp } from '../../lab/network.ts';
import { until } from '../../lab/wait.ts';
import { BROKERS, CONSUMERS, startBroker } from './brokers.ts';
import * as lab from './scene.ts';

/** At 100 ms each, more than a consumer gets through before it is stopped. */
const BACKLOG = 80;
const TASKS = ['cron', 'delay', 'rate'];
// A short grace period, since the sidecar restores an app that still listens after twice that.
const FLAGS = ['--grace-period', '4s', '--drain-time', '1s', '--caller-cache', '0s'];

/** What the app printed as "@EVENT MILLIS ID". */
function events(app: JavaApp, event: string, since = 0) {
  return app.child.lines
    .map((line) => line.split(' '))
    .filter(([name, at]) => name === `@${event}` && Number(at) >= since)
    .map(([, at, id]) => ({ at: Number(at), id }));
}

const ids = (list: { id: string }[]) => list.map(({ id }) => id);

async function untilWorking(app: JavaApp) {
  const since = Date.now();
  const isWorking = () =>
    events(app, 'message-finished', since).length >= 3 &&
    TASKS.every((task) => ids(events(app, 'task-started', since)).includes(task));
  await until('messages and all scheduled tasks', isWorking, { timeoutMs: 90_000 });
}

/** A message that is still running when SIGTERM comes. */
async function startSlowMessage(app: JavaApp) {
  await sendOk(`${app.url}/slow-down`);
  const isStuck = () => Date.now() - events(app, 'message-started').at(-1).at > 300;
  await until('the slow message', isStuck, { intervalMs: 50 });
}

const cases = BROKERS.flatMap((broker) => CONSUMERS.map((app) => [app, broker]));

test.concurrent.for(cases)(
  '%s on %s takes no new work once its pod stops, and loses none',
  async ([app, broker], context) => {
    const scene = lab.scene(context);
    const name = `${app}-${broker}`;
    const server = await startBroker(broker, name);
    context.onTestFinished(() => server.child.signal('SIGKILL'));
    const pod = createPod();
    const sidecar = await scene.sidecar(pod, ...FLAGS);
    const instance = { service: name, ip: pod.ip, port: APP_PORT };
    const route = (verb: string) => configure(pod, [`route ${verb} blackhole ${nodeIp()}`]);

    const consumers: JavaApp[] = [];
    const start = async () => {
      const properties = {
        'lab.broker': broker,
        'lab.broker-ip': server.pod.ip,
        // Its Spring AMQP has no forceStop, and would work off all that it has prefetched.
        ...(app === 'consumer-boot2' && { 'spring.rabbitmq.listener.simple.prefetch': 1 }),
        ...(broker === 'rocketmq' && { 'rocketmq.producer.group': name }),
      };
      consumers.push(await scene.attached(app, { name, pod, properties }));
      await until('the registration', () => lab.operator.isVisible(instance));
      return consumers.at(-1);
    };
    let consumer = await start();
    let sent = 0;
    const finished = () => consumers.flatMap((each) => ids(events(each, 'message-finished')));
    const fillBacklog = async () => {
      const length = BACKLOG - (sent - finished().length);
      await Promise.all(Array.from({ length }, () => sendOk(`${consumer.url}/send?message=${sent++}`)));
    };

    const lastStartsMs: number[] = [];
    const withdraw = async ({ isSlow = false } = {}) => {
      await fillBacklog();
      await untilWorking(consumer);
      if (isSlow) await startSlowMessage(consumer);
      const hookAt = Date.now();
      const report = await sidecar.prestop();
      await until('the event', () => events(consumer, 'WithdrawnEvent', hookAt)[0]);
      expect(new Set(finished()).size, 'the stop came in mid-stream').toBeLessThan(sent - 10);
      lastStartsMs.push(events(consumer, 'message-started').at(-1).at - hookAt - report.phases.withdrawMs);
      return hookAt;
    };
    const expectPaused = (hookAt: number, endedAt: number) => {
      const [{ at: pausedAt }] = events(consumer, 'WithdrawnEvent', hookAt);
      const started = (kind: string) =>
        events(consumer, `${kind}-started`, pausedAt + 1).filter(({ at }) => at < endedAt);
      // The event and the stops run side by side, so each source may just have taken one more.
      expect(started('message').length).toBeLessThanOrEqual(1);
      expect(started('task').length).toBeLessThanOrEqual(TASKS.length);
    };

    // A console click stops nothing, and neither does losing Nacos.
    await fillBacklog();
    await lab.operator.disable(instance);
    await until('the disable', async () => !(await lab.operator.isVisible(instance)));
    route('add');
    await untilWorking(consumer);
    route('del');
    await lab.operator.enable(instance);
    await until('the enable', () => lab.operator.isVisible(instance));
    expect(events(consumer, 'WithdrawnEvent')).toEqual([]);

    // A hook that no SIGTERM follows.
    const hookAt = await withdraw();
    const restored = await until('the sidecar to restore', async () => {
      const askedAt = Date.now();
      return (await sidecar.state()) === 'serving' && askedAt;
    });
    expectPaused(hookAt, restored - 1000);
    await until('the event', () => events(consumer, 'RestoredEvent', hookAt)[0]);

    for (let run = 0; run < lab.RUNS; run++) {
      const hookAt = await withdraw({ isSlow: run % 2 === 0 });
      await consumer.child.stop('SIGTERM', 30_000);
      expectPaused(hookAt, Infinity);
      for (const kind of ['message', 'task']) {
        expect(ids(events(consumer, `${kind}-finished`)).sort()).toEqual(
          ids(events(consumer, `${kind}-started`)).sort(),
        );
      }
      expect(consumer.child.output).not.toContain('Could not');
      consumer = await start();
    }

    await until('every message to be finished', () => new Set(finished()).size === sent, {
      timeoutMs: 90_000,
    });
    scene.print({
      shutdowns: lab.RUNS,
      sent,
      repeated: finished().length - sent,
      lastStartAfterWithdrawalMsMax: Math.max(...lastStartsMs),
    });
  },
);
