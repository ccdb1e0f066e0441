/** What the sidecar's container takes from the pod around it, and from its own earlier self. */
import { flagOf } from '../../settings/settings.ts';
import { Refusal } from '../errors.ts';
import { isFields, isNamed, listAt, valueAt, type Fields } from '../values.ts';
import type { ContainerConfig } from '../workload/container-config.ts';
import { SHARED_MOUNT } from '../workload/shared-dir.ts';
import type { Workload } from '../workload/workload.ts';
import type { Earlier } from './earlier.ts';
import type { SidecarSettings } from './sidecar-settings.ts';

const FILE_SETTINGS = ['passwordFile', 'secretKeyFile', 'caFile'] as const;
const IMAGE_USER = 1000;

/** Resources and any fields that inject does not write are the user's to tune. */
export function withUsersEdits(
  generated: Fields,
  written: unknown,
  volumeMounts: readonly unknown[],
): Fields {
  const theirs = Object.entries(isFields(written) ? written : {}).filter(
    ([key]) =>
      key === 'resources' || !(key in generated || key === 'restartPolicy' || key === 'volumeMounts'),
  );
  return { ...generated, ...Object.fromEntries(theirs), ...(volumeMounts.length > 0 && { volumeMounts }) };
}

/** Unset where possible, since OpenShift assigns its own. */
export function chooseUser(
  { pod }: Workload,
  app: ContainerConfig,
  settings: SidecarSettings,
): number | undefined {
  const ofPod = pod.spec.securityContext?.runAsUser;
  if (!settings.has('drainProcess')) return ofPod === 0 ? IMAGE_USER : undefined;
  const ofApp = app.container.securityContext?.runAsUser ?? ofPod;
  if (typeof ofApp === 'number' && ofApp > 0) return ofApp;
  throw new Refusal(
    "--drain-process can signal only an app with the sidecar's own user: give the app a runAsUser other than 0, or leave the flag out and let the kubelet send SIGTERM",
  );
}

/** A file that a setting names must come from one of the app's volumes. */
export function mountsFor(
  app: ContainerConfig,
  settings: SidecarSettings,
  earlier: Earlier | undefined,
): unknown[] {
  const isOurs = (mount: unknown): boolean =>
    Boolean(earlier?.record.sharedDir) && isNamed(SHARED_MOUNT.name)(mount);
  const mounts = listAt(earlier?.written, ['volumeMounts']).filter((mount) => !isOurs(mount));
  for (const setting of FILE_SETTINGS) {
    const file = settings.textOf(setting);
    if (file === undefined) continue;
    const holds = (mount: unknown): boolean =>
      `${file}/`.startsWith(String(valueAt(mount, ['mountPath'])).replace(/\/?$/, '/'));
    if (mounts.some(holds)) continue;
    const [mount] = app.container.volumeMounts
      .filter(holds)
      .sort((one, other) => other.mountPath.length - one.mountPath.length);
    if (!mount)
      throw new Refusal(`${flagOf(setting)} ${file} is in none of the app's volumes: mount it there first`);
    mounts.push({ ...mount, readOnly: true });
  }
  return mounts;
}
