import { Refusal } from '../errors.ts';
import type { ContainerConfig } from '../workload/container-config.ts';
import { hasReplicas, registeredAddressesOf } from '../workload/registered-address.ts';
import type { Workload } from '../workload/workload.ts';
import type { SidecarSettings } from './sidecar-settings.ts';

/** Disabling an address that replicas share would take them all out of Nacos, so none is ever passed on. */
export function deriveRegistersAs(
  workload: Workload,
  app: ContainerConfig,
  settings: SidecarSettings,
  note: (text: string) => void,
): void {
  if (settings.textOf('registersAs') && hasReplicas(workload)) {
    throw new Refusal(
      "--registers-as would give all its pods one address, and one that stops would disable the others: leave it out, and inject takes each pod's own from the app's settings",
    );
  }
  if (settings.has('registersAs')) return;
  const { items, variables, leftOut, areAllShared } = registeredAddressesOf(workload, app);
  if (items.length > 0) settings.derive('registersAs', { value: items.join(',') }, variables);
  for (const { why, isShared } of leftOut) {
    note(
      isShared
        ? `${why}, which is never withdrawn: let each pod register its own address or name`
        : `${why}: if it is not the pod's own, add PRESTOP_REGISTERS_AS to the sidecar`,
    );
  }
  // It would wait for a registration of its own, and never be Ready.
  if (areAllShared) settings.derive('callerOnly', { value: 'true' });
}
