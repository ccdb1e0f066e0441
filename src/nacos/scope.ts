import { canonicalHost, type Alias } from '../address.ts';
import { DEFAULT_GROUP, PUBLIC_NAMESPACE } from '../model/names.ts';
import type { Registration, ServiceId } from '../model/ports.ts';
import { isSameName } from './spelling.ts';
import { SPARE_CLUSTER } from './throwaway.ts';

/** Which registrations may be touched. A list that is unset matches everything. Names match in any case. */
export interface Scope {
  readonly addresses?: readonly string[];
  readonly ports?: readonly number[];
  /** Covered besides `addresses` and `ports`. */
  readonly aliases?: () => readonly Alias[];
  readonly namespaces?: readonly string[];
  readonly groups?: readonly string[];
  readonly services?: readonly string[];
}

export function coversService(scope: Scope, { namespace, group, service }: ServiceId): boolean {
  return (
    allowsName(scope.namespaces, namespace || PUBLIC_NAMESPACE) &&
    allowsName(scope.groups, group) &&
    allowsName(scope.services, service)
  );
}

export function covers(scope: Scope, registration: Registration): boolean {
  return (
    // Dubbo consumers register themselves with port 0. Nobody calls those.
    registration.port > 0 &&
    registration.cluster !== SPARE_CLUSTER &&
    isAtAddress(scope, registration) &&
    coversService(scope, registration)
  );
}

function isAtAddress({ addresses, ports, aliases }: Scope, { ip, port }: Registration): boolean {
  // A search passes every instance of the registry through here, and most have an IPv4 address.
  const host = /^[\d.]+$/.test(ip) ? ip : canonicalHost(ip);
  // With no port of its own, an address may be a host's, where only the app's ports are ours.
  const matches = (alias: Alias): boolean =>
    alias.host === host && (alias.port === undefined ? allows(ports, port) : alias.port === port);
  return (allows(ports, port) && allows(addresses, host)) || (aliases?.().some(matches) ?? false);
}

/** These services in each named namespace and group, or in the default ones. */
export function servicesIn(scope: Scope, names: readonly string[]): ServiceId[] {
  return (scope.namespaces ?? [PUBLIC_NAMESPACE]).flatMap((namespace) =>
    (scope.groups ?? [DEFAULT_GROUP]).flatMap((group) =>
      names.map((service) => ({ namespace, group, service })),
    ),
  );
}

function allows<T>(list: readonly T[] | undefined, value: T | undefined): boolean {
  return list === undefined || (value !== undefined && list.includes(value));
}

function allowsName(names: readonly string[] | undefined, name: string): boolean {
  return names?.some((each) => isSameName(each, name)) ?? true;
}
