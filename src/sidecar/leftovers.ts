import type { Instance, Mark, Policy } from '../model/ports.ts';
import type { Answer } from './app-watch.ts';

/** Nacos drops the ephemeral instance of a dead app after 30 s at the latest, and checks every 5 s. */
const DEAD_INSTANCE_LIFE_MS = 40_000;
/** Time for an app that listens to register, and so to show which service it is. */
const REGISTER_MS = 10_000;
/** What a Deployment, a DaemonSet or a StatefulSet appends to its name. */
const POD_SUFFIX = /((-[b-df-hj-np-tv-xz24-9]{6,10})?-[b-df-hj-np-tv-xz24-9]{5}|-\d+)$/;

export interface Leftover {
  readonly instance: Instance;
  readonly mark: Mark;
  readonly registeredForMs: number;
  readonly listeningForMs: number;
  /** The port has a registration that the disabled app did not have. */
  readonly hasNewNeighbour: boolean;
}

/**
 * Whether a disabled instance that was in Nacos before this sidecar is the present app's. It may be all that
 * is left of a dead pod, and Nacos does not show who last registered it.
 */
export function isOwnLeftover({ services, podName }: Policy, leftover: Leftover): Answer {
  const { instance, mark, registeredForMs, listeningForMs, hasNewNeighbour } = leftover;
  if (services.includes(instance.service)) return 'yes';
  if (instance.ephemeral && registeredForMs > DEAD_INSTANCE_LIFE_MS) return 'yes';
  if (listeningForMs < REGISTER_MS) return 'unknown';
  const isSameWorkload = mark.by.replace(POD_SUFFIX, '') === podName.replace(POD_SUFFIX, '');
  if (isSameWorkload && !hasNewNeighbour) return 'yes';
  return instance.ephemeral ? 'unknown' : 'no';
}
