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

export function uniqueBy<T>(items: Iterable<T>, key: (item: T) => string): T[] {
  return [...new Map(Array.from(items, (item) => [key(item), item])).values()];
}

export function batchKey(registration: Registration): string {
  return `${serviceKey(registration)}/${registration.cluster}`;
}

export function toBatches(registrations: Iterable<Registration>): Batch[] {
  const batches = new Map<string, [Registration, ...Registration[]]>();
  for (const registration of registrations) {
    const batch = batches.get(batchKey(registration));
    if (batch) batch.push(registration);
    else batches.set(batchKey(registration), [registration]);
  }
  return [...batches.values()];
}
