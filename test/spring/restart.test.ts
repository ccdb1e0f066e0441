import type { TestContext } from 'vitest';
import { GrpcClient } from '../../lab/clients/grpc.ts';
import type { Host } from '../../lab/clients/naming.ts';
import { APP_PORT } from '../../lab/java.ts';
import { createPod } from '../../lab/network.ts';
import { terminate } from '../../lab/rollout.ts';
import { until } from '../../lab/wait.ts';
import { access, GRACE_MS, operator, scenario, scene } from './scene.ts';

/** A pod with a sidecar and version 1 of a provider, and a subscriber that watches it. */
async function watchedPod(context: TestContext) {
  const pod = createPod();
  const service = `restart-${pod.ip.replaceAll('.', '-')}`;
  // The pod is its service's only one, and its replacement is its own next app.
  const startSidecar = () => scene(context).sidecar(pod, '--caller-cache', '1s', '--replacement-wait', '0s');
  const startVersion = (version: string) =>
    scene(context).app('provider', {
      pod,
      name: service,
      properties: { 'spring.cloud.nacos.discovery.metadata.version': version },
    });

  const subscriber = await GrpcClient.connect(access);
  context.onTestFinished(() => subscriber.close());
  let view = { hosts: [] as Host[], at: 0 };
  await subscriber.subscribe({ service }, (hosts) => (view = { hosts, at: Date.now() }));
  /** Resolves with the time of the push that showed this version, or with no version an empty list. */
  const pushed = (version?: string) =>
    until(`a push of version ${version}`, () => view.hosts[0]?.metadata.version === version && view.at);

  const [sidecar, provider] = await Promise.all([startSidecar(), startVersion('1')]);
  await pushed('1');
  const instance = { service, ip: pod.ip, port: APP_PORT };
  return { instance, sidecar, provider, startSidecar, startVersion, pushed };
}

type WatchedPod = Awaited<ReturnType<typeof watchedPod>>;

/** What happens between the app's SIGTERM and its next start. */
const RESTARTS = {
  'under the same sidecar': async ({ provider, sidecar }: WatchedPod) => {
    await terminate(provider, GRACE_MS, sidecar.prestop);
  },
  'with a new sidecar': async ({ provider, sidecar, startSidecar }: WatchedPod) => {
    await terminate(provider, GRACE_MS, sidecar.prestop);
    await sidecar.child.stop('SIGTERM', GRACE_MS);
    await startSidecar();
  },
  'with no sidecar': async ({ provider, sidecar }: WatchedPod) => {
    await terminate(provider, GRACE_MS, sidecar.prestop);
    await sidecar.child.stop('SIGTERM', GRACE_MS);
  },
  'with a new sidecar, the old one killed before it could restore': async (pod: WatchedPod) => {
    await terminate(pod.provider, GRACE_MS, async () => {
      await pod.sidecar.prestop();
      await pod.sidecar.child.stop('SIGKILL');
    });
    await pod.startSidecar();
  },
};

for (const [how, stop] of Object.entries(RESTARTS)) {
  scenario(`an app restarted ${how} returns with its new metadata`, async (context) => {
    const pod = await watchedPod(context);
    await stop(pod);
    await pod.pushed(undefined);

    const provider = await pod.startVersion('2');
    const backAt = await pod.pushed('2');

    scene(context).print({ backInViewMs: backAt - provider.times('registered')[0] });
    context.expect(await operator.find(pod.instance)).toMatchObject({ enabled: true, weight: 1 });
  });
}

scenario('a live app returns when its sidecar alone is stopped and started again', async (context) => {
  const { instance, sidecar, startSidecar, pushed } = await watchedPod(context);
  sidecar.child.signal('SIGTERM');
  await pushed(undefined);
  await sidecar.child.stop('SIGKILL');

  await startSidecar();
  const startedAt = Date.now();
  const backAt = await pushed('1');

  scene(context).print({ backInViewMs: backAt - startedAt });
  context.expect(await operator.find(instance)).toMatchObject({ enabled: true });
});

scenario('an instance that an operator disabled stays disabled through a restart', async (context) => {
  const { instance, sidecar, provider, startVersion, pushed } = await watchedPod(context);
  await operator.disable(instance);
  await pushed(undefined);

  await terminate(provider, GRACE_MS, sidecar.prestop);
  await startVersion('2');
  await until('the sidecar to be ready for another hook', async () => (await sidecar.state()) === 'serving');

  const host = await until('the new registration', () => operator.find(instance));
  context.expect(host.enabled).toBe(false);
});
