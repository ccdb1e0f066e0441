import { groupBy } from '../collections.ts';
import type { Batch, Registration, ServiceId } from './ports.ts';

export const PUBLIC_NAMESPACE = 'public';
export const DEFAULT_GROUP = 'DEFAULT_GROUP';
export const DEFAULT_CLUSTER = 'DEFAULT';

/** As Nacos's v1 API and its clients write a service. */
export function groupedName({ group, service }: Omit<ServiceId, 'namespace'>): string {
  return `${group}@@${service}`;
}

export function serviceKey(service: ServiceId): string {
  return `${service.namespace}/${groupedName(service)}`;
}

export function registrationKey(registration: Registration): string {
  return `${batchKey(registration)}/${registration.ip}:${registration.port}`;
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
