/** The sidecar's side of the shared folder. */
import { variableOf, type SettingName } from '../../settings/settings.ts';
import { Refusal } from '../errors.ts';
import type { ContainerConfig } from '../workload/container-config.ts';
import type { Variable } from '../workload/pod-template.ts';
import { POD_TOKEN_FILE, SHARED_DIR, SHARED_VOLUME } from '../workload/shared-dir.ts';
import type { Workload } from '../workload/workload.ts';
import type { SidecarSettings } from './sidecar-settings.ts';

/** What the helper must know even if the sidecar never starts. */
const OF_THE_HELPER: readonly SettingName[] = [
  'sharedDir',
  'listen',
  'gracePeriod',
  'drainTime',
  'callerCache',
  'minHold',
  'quiet',
  'callerOnly',
];

export function useSharedDir({ pod }: Workload, app: ContainerConfig, settings: SidecarSettings): void {
  const isTaken =
    pod.spec.volumes.some(({ name }) => name === SHARED_VOLUME.name) ||
    app.container.volumeMounts.some(({ mountPath }) => `${mountPath}/`.startsWith(`${SHARED_DIR}/`));
  if (isTaken)
    throw new Refusal(
      `it already has a volume ${SHARED_VOLUME.name} or a mount at ${SHARED_DIR}: rename that, or pass --hook http`,
    );
  if (settings.has('sharedDir') && settings.textOf('sharedDir') !== SHARED_DIR)
    throw new Refusal(`the shared folder is always ${SHARED_DIR}: leave --shared-dir out`);
  settings.derive('sharedDir', { value: SHARED_DIR });
  // Loopback is no proof: a mesh's proxy connects from it, and so do all pods on a node's own network.
  if (!settings.has('token')) settings.derive('tokenFile', { value: POD_TOKEN_FILE });
}

export function variablesOfFill(settings: SidecarSettings): Variable[] {
  const names = OF_THE_HELPER.filter((name) => settings.textOf(name) !== undefined).map(variableOf);
  return settings.entries().filter(({ name }) => names.includes(name));
}
