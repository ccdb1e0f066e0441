import { expect } from 'vitest';
import { api, eventually, type Namespace } from '../../lab/kubelet/namespace.ts';
import { inject, provider, runInject, SIDECAR_KINDS } from '../../lab/kubelet/manifests.ts';
import { ipOf, nacos, scenario, startRollout, startUnderLoad, watchStop } from './harness/scenario.ts';

async function rollOut(namespace: Namespace, pods) {
  await startRollout(namespace, 'provider');
  const next = await namespace.readyPods('provider', pods.length, pods);
  await Promise.all(pods.map((pod) => namespace.ended(pod)));
  return next;
}

const FORMS = SIDECAR_KINDS.flatMap((kind) => ['exec', 'http'].map((hook) => ({ kind, hook })));

for (const { kind, hook } of FORMS) {
  scenario(
    `a rolling update of three replicas loses nothing: ${kind} sidecar, ${hook} hook`,
    async (namespace) => {
      const manifest = await inject(provider(namespace.name, { replicas: 3 }), kind, '--hook', hook);
      const { pods, load, callerIp } = await startUnderLoad(namespace, manifest, 3);
      const stops = pods.map((pod) => watchStop(namespace, pod));

      const next = await rollOut(namespace, pods);

      await load.expectNoLossOn(next.map(ipOf));
      for (const stopped of stops) {
        expect((await stopped()).callers).toContainEqual(expect.objectContaining({ address: callerIp }));
      }
    },
  );
}

for (const kind of SIDECAR_KINDS) {
  scenario(
    `a rollback to no sidecar on the same addresses leaves none disabled: ${kind}`,
    async (namespace) => {
      const service = namespace.name;
      const handler = `two-addresses-${kind}`;
      await api('/apis/node.k8s.io/v1/runtimeclasses', { metadata: { name: service }, handler });
      const options = {
        replicas: 2,
        pod: { runtimeClassName: service },
        spec: { strategy: { rollingUpdate: { maxSurge: 0, maxUnavailable: 2 } } },
      };
      const manifest = await inject(provider(service, options), kind);
      await namespace.apply(manifest);
      const pods = await namespace.readyPods('provider', 2);
      const stops = pods.map((pod) => watchStop(namespace, pod));

      await namespace.apply(await runInject(['--remove', '-'], manifest));

      const next = await namespace.readyPods('provider', 2, pods);
      for (const stopped of stops) expect(await stopped()).toMatchObject({ registrationCount: 1 });
      expect(next.map(ipOf).sort()).toEqual(pods.map(ipOf).sort());
      for (const { spec } of next)
        expect([...(spec.initContainers ?? []), ...spec.containers]).toHaveLength(1);
      const instances = await eventually('the new pods to register', async () => {
        const found = await nacos.instances({ service });
        return found.length === 2 && found;
      });
      expect(instances).toMatchObject([{ enabled: true }, { enabled: true }]);
    },
  );
}

scenario('the same rolling update without the sidecar loses requests', async (namespace) => {
  const { pods, load } = await startUnderLoad(namespace, provider(namespace.name, { replicas: 3 }), 3);

  const next = await rollOut(namespace, pods);

  const { sent, lost } = await load.settlesOn(next.map(ipOf));
  console.log(`${sent} requests, ${lost} lost`);
  expect(lost).toBeGreaterThan(0);
});
