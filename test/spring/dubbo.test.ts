import { beforeAll } from 'vitest';
import { APP_PORT, type JavaApp, startApp } from '../../lab/java.ts';
import { createPod } from '../../lab/network.ts';
import { reach, terminate } from '../../lab/rollout.ts';
import { GRACE_MS, nacos, operator, scenario, scene, serviceNames, timings } from './scene.ts';

const WAYS = {
  'by a disable': [],
  'through QoS': ['--offline-url', 'http://127.0.0.1:22222/offline'],
};
/** Replicas share it, and Dubbo registers under it as well as under each interface. */
const APP_NAME = 'dubbo-provider';
const groups = [...serviceNames('dubbo-a'), ...serviceNames('dubbo-b')];

let consumer: JavaApp;

beforeAll(async () => {
  const apps = await Promise.all([
    startApp('dubbo', { nacos, name: 'dubbo-consumer' }),
    startApp('dubbo', { nacos, name: APP_NAME, services: [...groups] }),
  ]);
  [consumer] = apps;
  return () => apps.forEach((app) => app.child.signal('SIGKILL'));
});

for (const [way, flags] of Object.entries(WAYS)) {
  scenario(`a Dubbo provider withdrawn ${way} loses nothing`, async (context) => {
    const { expect } = context;
    const own = scene(context);
    const group = groups.shift()!;
    const pod = createPod();
    const sidecar = await own.sidecar(pod, ...flags);
    const provider = await own.app('dubbo', { pod, name: APP_NAME, services: [group] });
    const registrations = [APP_NAME, `providers:lab.Greeter::${group}`].map((service) => ({
      service,
      ip: pod.ip,
      port: APP_PORT,
    }));
    const find = () => Promise.all(registrations.map((each) => operator.find(each)));
    await expect.poll(find, { timeout: 30_000 }).toMatchObject([{ enabled: true }, { enabled: true }]);
    await reach(consumer, group, provider);
    const load = own.load(consumer, group);

    // Dubbo's own shutdown would hide a bad withdrawal, so the registry is read before SIGTERM.
    const { answer, hookAt, sigtermAt } = await terminate(provider, GRACE_MS, async () => ({
      report: await sidecar.prestop(),
      left: await find(),
    }));
    const { sent, lost, failures } = await load.stop();

    const { report, left } = answer!;
    const lastRequestAt = provider.times('request').at(-1)!;
    own.print({ ...timings(report), lastRequestMs: lastRequestAt - hookAt, sent, lost });
    expect(failures.slice(0, 3)).toEqual([]);
    expect(lastRequestAt).toBeLessThan(sigtermAt);
    expect(left.map((host) => host?.enabled)).toEqual(
      flags.length > 0 ? [undefined, undefined] : [false, false],
    );
    expect(report.outcome).toBe('clean');
    // The other provider is listed too: Dubbo providers subscribe to their own interface.
    expect(report.callers).toContainEqual(
      expect.objectContaining({ address: consumer.pod.ip, source: 'dubbo' }),
    );
  });
}
