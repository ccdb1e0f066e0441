import { sendOk } from './http.ts';
import { nodeIp, type Pod } from './network.ts';
import { Child } from './process.ts';
import { PROGRAM } from './sidecar.ts';

export type PodSidecar = Awaited<ReturnType<typeof startPodSidecar>>;

/** Starts the sidecar in a pod, on its default port. Its routes are called from the node, as by a kubelet. */
export async function startPodSidecar(pod: Pod, flags: string[]) {
  const [command, ...args] = [
    ...pod.enter,
    process.execPath,
    PROGRAM,
    'serve',
    '--host-ip',
    nodeIp(),
    ...flags,
  ];
  const child = new Child(command, args);
  await child.waitForLine('"msg":"listening"');
  const get = async (route: string) =>
    JSON.parse(await sendOk(`http://${pod.ip}:18848/${route}`, { timeoutMs: 180_000 }));
  return {
    child,
    prestop: () => get('prestop'),
    plan: () => get('plan'),
    state: async (): Promise<string> => (await get('state')).state,
  };
}
