import { groupBy } from '../collections.ts';
import type { Batch, Registration, ServiceId } from './ports.ts';

export const PUBLIC_NAMESPACE = 'public';
export const DEFAULT_GROUP = 'DEFAULT_GROUP';

export function serviceKey({ namespace, group, service }: ServiceId): string {
  return `${namespace}/${group}@@${service}`;
}

export function registrationKey(registration: Registration): string {
  return `${serviceKey(registration)}/${registration.cluster}/${registration.ip}:${registration.port}`;
}

/** Leaves out an instance's metadata, which must not reach logs or reports. */
export function identify({ namespace, group, service, cluster, ip, port }: Registration): Registration {
  return { namespace, group, service, cluster, ip, port };
}

export function batchKey(registration: Registration): string {
  return `${serviceKey(registration)}/${registration.cluster}`;
}

export function toBatches(registrations: Iterable<Registration>): Batch[] {
  return [...groupBy(registrations, batchKey).values()];
}
