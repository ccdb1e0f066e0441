import { expect } from 'vitest';
import { GrpcClient } from '../../lab/clients/grpc.ts';
import { IMAGES, labNodeIp } from '../../lab/containers/engines.ts';
import { sendOk } from '../../lab/http.ts';
import { containersOf, eventually } from '../../lab/kubelet/namespace.ts';
import { eventsIn } from './harness/demo.ts';
import { inject, provider, RESTRICTED, SIDECAR, SIDECAR_KINDS } from '../../lab/kubelet/manifests.ts';
import { APP_PORT, SIDECAR_PORT } from '../../lab/kubelet/ports.ts';
import { ipOf, killSidecarInHold, nacos, scenario, startUnderLoad, watchStop } from './harness/scenario.ts';

const twoProviders = (service: string) => inject(provider(service, { replicas: 2 }));

scenario('a scale-down loses nothing', async (namespace) => {
  const { pods, load } = await startUnderLoad(namespace, await twoProviders(namespace.name), 2);
  const stops = new Map(pods.map((pod) => [ipOf(pod), watchStop(namespace, pod)]));

  await namespace.kubectl(['scale', 'deployment/provider', '--replicas=1']);

  const [kept] = await namespace.readyPods('provider', 1);
  stops.delete(ipOf(kept));
  const [stopped] = stops.values();
  await stopped();
  await load.expectNoLossOn([ipOf(kept)]);
});

scenario('an eviction loses nothing', async (namespace) => {
  const { pods, load } = await startUnderLoad(namespace, await twoProviders(namespace.name), 2);
  const stopped = watchStop(namespace, pods[0]);

  await namespace.evict(pods[0]);

  await stopped();
  const next = await namespace.readyPods('provider', 2, [pods[0]]);
  await load.expectNoLossOn(next.map(ipOf));
});

// On this cgroup v1 node `ss` warns about what it cannot read, which once passed for the app's exit.
scenario('an app that listens for 10 s after SIGTERM is not enabled again', async (namespace) => {
  const service = namespace.name;
  const env = { LISTEN_AFTER_SIGTERM_MS: '10000' };
  const { pods, load } = await startUnderLoad(
    namespace,
    await inject(provider(service, { replicas: 2, env })),
    2,
  );
  const stopped = watchStop(namespace, pods[0]);
  const listed = [true];
  const subscriber = await GrpcClient.connect(nacos.api.access, { clientIp: labNodeIp() });
  await subscriber.subscribe({ service }, (hosts) => {
    const isListed = hosts.some(({ ip }) => ip === ipOf(pods[0]));
    if (isListed !== listed.at(-1)) listed.push(isListed);
  });

  await namespace.evict(pods[0]);

  await stopped().finally(() => subscriber.close());
  await load.expectNoLossOn((await namespace.readyPods('provider', 2, [pods[0]])).map(ipOf));
  expect(listed).toEqual([true, false]);
});

for (const kind of SIDECAR_KINDS) {
  scenario(
    `a ${kind} sidecar that is killed in mid-hold loses nothing, in an image with no shell`,
    async (namespace) => {
      const container = {
        image: IMAGES.NO_SHELL_IMAGE,
        securityContext: { ...RESTRICTED, runAsUser: 4321, readOnlyRootFilesystem: true },
      };
      const manifest = await inject(provider(namespace.name, { replicas: 2, container }), kind);
      const { pods, load } = await startUnderLoad(namespace, manifest, 2);

      await Promise.all([killSidecarInHold(namespace, pods[0]), namespace.evict(pods[0])]);

      await load.expectNoLossOn((await namespace.readyPods('provider', 2, [pods[0]])).map(ipOf));
    },
  );
}

scenario('a liveness restart loses nothing, and the instance comes back', async (namespace) => {
  const { pods, load } = await startUnderLoad(namespace, await twoProviders(namespace.name), 2);
  const [pod] = pods;

  await sendOk(`http://${ipOf(pod)}:${APP_PORT}/fall-ill`, { method: 'POST' });

  const containers = await eventually('the app to restart', async () => {
    const now = containersOf(await namespace.refresh(pod));
    return now.some(({ restartCount }) => restartCount > 0) && now;
  });
  expect(containers).toMatchObject([
    { name: SIDECAR, restartCount: 0 },
    { name: 'app', restartCount: 1, lastState: { terminated: { exitCode: 0 } } },
  ]);
  // On a starved node, callers may see the new app before the sidecar has admitted it.
  await eventually('the new app to be admitted and listed', async () => {
    const { admitted } = JSON.parse(await sendOk(`http://${ipOf(pod)}:${SIDECAR_PORT}/state`));
    return admitted && nacos.isVisible({ service: namespace.name, ip: ipOf(pod), port: APP_PORT });
  });
  await load.expectNoLossOn(pods.map(ipOf));
  expect(eventsIn(await namespace.log(pod, SIDECAR), 'shutdown')).toMatchObject([{ outcome: 'clean' }]);
});
