import { attachStarter } from '../../lab/java-starter.ts';
import type { Pod } from '../../lab/network.ts';
import { startPodSidecar, type PodSidecar } from '../../lab/pod-sidecar.ts';

/** What `inject` adds to a pod: a sidecar, a shared folder, and the variable that attaches the starter. */
export async function injectInto(
  pod: Pod,
  flags: string[],
): Promise<{ sidecar: PodSidecar; env: Record<string, string> }> {
  const { folder, env } = await attachStarter();
  return { sidecar: await startPodSidecar(pod, ['--shared-dir', folder, ...flags]), env };
}
