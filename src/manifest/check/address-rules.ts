/** Whether the sidecar looks for the app at the address that the app registers. */
import { hasReplicas, registeredAddressesOf } from '../workload/registered-address.ts';
import type { Fault, Subject } from './finding.ts';
import type { WrittenSettings } from './written-settings.ts';

export function* addressFaults(app: Subject, settings: WrittenSettings): Generator<Fault> {
  const name = settings.nameOf('registersAs');
  const { items, leftOut } = registeredAddressesOf(app.workload, app);
  for (const { property, why } of leftOut.filter(({ isShared }) => isShared)) {
    yield {
      rule: 'shared-address',
      path: property.path,
      cause: `${why}, which the sidecar cannot withdraw without withdrawing the other pods`,
      fix: 'let each pod register its own address or name, then run nacos-prestop inject',
    };
  }
  if (settings.values.registersAs && hasReplicas(app.workload)) {
    yield {
      rule: 'shared-address',
      path: settings.pathOf('registersAs'),
      cause: `${name} is the same in every pod, so one that stops disables the others`,
      fix: "build it from the pod's name, or remove it",
    };
  }
  if (items.length > 0 && !settings.mayHave('registersAs') && !settings.values.callerOnly) {
    yield {
      rule: 'registered-elsewhere',
      path: settings.pathOf('registersAs'),
      cause: "the app registers a name or the node's address, where the sidecar does not look",
      fix: `run nacos-prestop inject, or set ${name}`,
    };
  }
}
