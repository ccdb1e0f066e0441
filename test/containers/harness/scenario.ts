import { expect, test } from 'vitest';
import { Operator } from '../../../lab/clients/operator.ts';
import { labNodeIp } from '../../../lab/containers/engines.ts';
import { containersOf, Namespace } from './cluster.ts';
import { Caller, eventsIn } from './demo.ts';
import { caller, SIDECAR } from './manifests.ts';
import { NACOS_PORT } from './ports.ts';

export const nacos = await Operator.connect({ url: `http://${labNodeIp()}:${NACOS_PORT}/nacos` });

export const ipOf = (pod): string => pod.status.podIP;

/** A test with a Kubernetes namespace of its own, whose name also serves as its service's name in Nacos. */
export function scenario(title: string, body: (namespace: Namespace) => Promise<void>, podSecurity?: string) {
  test.concurrent(title, async () => {
    const namespace = await Namespace.create(podSecurity);
    try {
      await body(namespace);
    } catch (error) {
      console.error(
        (await namespace.warnings()).filter((line) => !line.startsWith('MissingClusterDNS')).join('\n'),
      );
      throw error;
    } finally {
      await namespace.kubectl(['delete', 'deployments', '--all', '--wait=false']);
    }
  });
}

/** Starts the providers and a caller, and waits until it calls them all. */
export async function startUnderLoad(namespace: Namespace, manifest: string, replicas: number) {
  await namespace.apply(`${manifest}---\n${caller(namespace.name)}`);
  const pods = await namespace.readyPods('provider', replicas);
  const [callerPod] = await namespace.readyPods('caller', 1);
  const load = new Caller(ipOf(callerPod));
  expect(await load.settlesOn(pods.map(ipOf))).toMatchObject({ lost: 0 });
  return { pods, load, callerIp: ipOf(callerPod) };
}

/** Call this before the pod is told to stop. The result gives its sidecar's report, once it has stopped cleanly. */
export function watchStop(namespace: Namespace, pod) {
  const followed = namespace.log(pod, SIDECAR, { follow: true }).catch(String);
  return async () => {
    const [log, ended] = await Promise.all([followed, namespace.ended(pod)]);
    // SIGKILL shows as 137.
    const exits = containersOf(ended).map(({ name, state, restartCount }) => [
      name,
      state.terminated?.exitCode,
      restartCount,
    ]);
    expect(exits, log).toEqual(
      expect.arrayContaining([
        ['app', 0, 0],
        [SIDECAR, 0, 0],
      ]),
    );
    const reports = eventsIn(log, 'shutdown');
    expect(reports, log).toMatchObject([{ outcome: 'clean' }]);
    return reports[0];
  };
}
