import { expect, test } from 'vitest';
import { Operator } from '../../../lab/clients/operator.ts';
import { ctr, labNodeIp } from '../../../lab/containers/engines.ts';
import { sendOk } from '../../../lab/http.ts';
import { containersOf, eventually, Namespace } from '../../../lab/kubelet/namespace.ts';
import { Caller, eventsIn } from './demo.ts';
import { caller, SIDECAR } from '../../../lab/kubelet/manifests.ts';
import { NACOS_PORT, SIDECAR_PORT } from '../../../lab/kubelet/ports.ts';

export const nacos = await Operator.connect({ url: `http://${labNodeIp()}:${NACOS_PORT}/nacos` });

/** How often the shutdowns that print their times are repeated. */
export const RUNS = Number(process.env.RUNS ?? 1);

export const ipOf = (pod): string => pod.status.podIP;

/** A test with a Kubernetes namespace of its own, whose name also serves as its service's name in Nacos. */
export function scenario(title: string, body: (namespace: Namespace) => Promise<void>, podSecurity?: string) {
  test.concurrent(title, () => inNamespace(body, podSecurity));
}

export async function inNamespace(body: (namespace: Namespace) => Promise<void>, podSecurity?: string) {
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
}

/** Starts the providers and a caller, and waits until it calls them all. */
export async function startUnderLoad(namespace: Namespace, manifest: string, replicas: number) {
  await namespace.apply(manifest);
  const pods = await namespace.readyPods('provider', replicas);
  // Not sooner: until a first pod is Ready, the service may rightly have no instance.
  await namespace.apply(caller(namespace.name));
  const [callerPod] = await namespace.readyPods('caller', 1);
  const load = new Caller(ipOf(callerPod));
  expect(await load.settlesOn(pods.map(ipOf))).toMatchObject({ lost: 0, failures: [] });
  return { pods, load, callerIp: ipOf(callerPod) };
}

/** Call this before the pod is told to stop. The result gives its sidecar's report, once it has stopped cleanly. */
export function watchStop(namespace: Namespace, pod, appExitCode = 0) {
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
        ['app', appExitCode, 0],
        [SIDECAR, 0, 0],
      ]),
    );
    const reports = eventsIn(log, 'shutdown');
    expect(reports, log).toMatchObject([{ outcome: 'clean' }]);
    return reports[0];
  };
}

/** Starts a rolling update, as a new image would. */
export async function startRollout(namespace: Namespace, name: string): Promise<void> {
  await namespace.kubectl(['set', 'env', `deployment/${name}`, '--containers=app', `RELEASE=${Date.now()}`]);
}

/** Call this before the pod is told to stop. Kills its sidecar in mid-hold, and resolves once the pod has ended. */
export async function killSidecarInHold(namespace: Namespace, pod, appExitCode = 0): Promise<void> {
  const log = namespace.log(pod, SIDECAR, { follow: true });
  const { containerID } = containersOf(pod).find(({ name }) => name === SIDECAR);
  await eventually('the hold', async () =>
    (await sendOk(`http://${ipOf(pod)}:${SIDECAR_PORT}/state`)).includes('holding'),
  );
  await ctr(['tasks', 'kill', '--signal', 'SIGKILL', containerID.replace('containerd://', '')]);
  expect(eventsIn(await log, 'shutdown'), 'it was killed before the release').toEqual([]);
  const exits = containersOf(await namespace.ended(pod)).map(({ name, state }) => [
    name,
    state.terminated?.exitCode,
  ]);
  expect(Object.fromEntries(exits)).toMatchObject({ app: appExitCode, [SIDECAR]: 137 });
}
