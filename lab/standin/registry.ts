import { serviceKey, type Host, type Service } from '../clients/naming.ts';

export type ServiceId = Required<Service>;

export interface Override {
  enabled: boolean;
  weight: number;
  metadata: Record<string, string>;
}

interface Subscription {
  ip: string;
  port: number;
  agent: string;
  push(hosts: Host[]): void;
}

interface ServiceState {
  id: ServiceId;
  /** By client id. */
  publishers: Map<string, Host[]>;
  subscribers: Map<string, Subscription>;
  overrides: Map<string, Override>;
  overrideExpiry: Map<string, NodeJS.Timeout>;
  cache?: Host[];
  pendingPush?: NodeJS.Timeout;
}

const PUSH_DELAY_MS = 500;
const OVERRIDE_LIFE_MS = 60_000;

type Place = Pick<Host, 'ip' | 'port' | 'clusterName'>;

export function placeKey({ ip, port, clusterName }: Place): string {
  return `${ip}:${port}:${clusterName}`;
}

/**
 * The naming model of Nacos 2.x. Instances belong to the client that registered them. An update is an
 * override, kept by address and laid on top. Reads come from a cache that the delayed push refreshes.
 */
export class Registry {
  readonly #services = new Map<string, ServiceState>();
  readonly clients = new Set<string>();
  /** Those that were created. Clients may use others. */
  readonly namespaces = new Set(['public']);

  get services(): ServiceId[] {
    return [...this.#services.values()].map(({ id }) => id);
  }

  has(service: ServiceId): boolean {
    return this.#services.has(serviceKey(service));
  }

  publish(clientId: string, service: ServiceId, hosts: Host[]): void {
    const state = this.#ensure(service);
    this.clients.add(clientId);
    state.publishers.set(clientId, hosts);
    for (const host of hosts) clearTimeout(state.overrideExpiry.get(placeKey(host)));
    this.#changed(state);
  }

  unpublish(clientId: string, service: ServiceId): void {
    const state = this.#services.get(serviceKey(service));
    const hosts = state?.publishers.get(clientId);
    if (!state || !hosts) return;
    state.publishers.delete(clientId);
    // An override that is first written after the instance has left never expires.
    for (const key of hosts.map(placeKey).filter((place) => state.overrides.has(place))) {
      state.overrideExpiry.set(key, setTimeout(() => state.overrides.delete(key), OVERRIDE_LIFE_MS).unref());
    }
    this.#changed(state);
  }

  publishers(service: ServiceId): Map<string, Host[]> {
    return this.#services.get(serviceKey(service))?.publishers ?? new Map();
  }

  subscribe(clientId: string, service: ServiceId, subscription: Subscription): void {
    this.clients.add(clientId);
    this.#ensure(service).subscribers.set(clientId, subscription);
  }

  subscribers(service: ServiceId): Map<string, Subscription> {
    return this.#services.get(serviceKey(service))?.subscribers ?? new Map();
  }

  disconnect(clientId: string): void {
    this.clients.delete(clientId);
    for (const { id, subscribers } of this.#services.values()) {
      subscribers.delete(clientId);
      this.unpublish(clientId, id);
    }
  }

  override(service: ServiceId, place: Place): Override | undefined {
    return this.#services.get(serviceKey(service))?.overrides.get(placeKey(place));
  }

  setOverride(service: ServiceId, place: Place, override: Override): void {
    const state = this.#ensure(service);
    state.overrides.set(placeKey(place), override);
    this.#changed(state);
  }

  /** Disabled instances included. */
  read(service: ServiceId): Host[] {
    const state = this.#services.get(serviceKey(service));
    return state ? (state.cache ??= this.#merge(state)) : [];
  }

  close(): void {
    for (const state of this.#services.values()) clearTimeout(state.pendingPush);
  }

  #ensure(id: ServiceId): ServiceState {
    const state = this.#services.get(serviceKey(id)) ?? {
      id,
      publishers: new Map(),
      subscribers: new Map(),
      overrides: new Map(),
      overrideExpiry: new Map(),
    };
    this.#services.set(serviceKey(id), state);
    return state;
  }

  #merge({ publishers, overrides }: ServiceState): Host[] {
    return [...publishers.values()].flat().map((host) => {
      const override = overrides.get(placeKey(host));
      return { ...host, ...override, metadata: { ...host.metadata, ...override?.metadata } };
    });
  }

  #changed(state: ServiceState): void {
    state.pendingPush ??= setTimeout(() => {
      state.pendingPush = undefined;
      const hosts = (state.cache = this.#merge(state));
      state.subscribers.forEach((subscriber) => subscriber.push(hosts));
    }, PUSH_DELAY_MS).unref();
  }
}

/** A subscriber's view of `hosts`, in the shape that lists and pushes share. */
export function serviceInfo({ group, service }: ServiceId, hosts: Host[], clusters = '') {
  const wanted = (host: Host) => !clusters || clusters.split(',').includes(host.clusterName);
  return {
    name: service,
    groupName: group,
    clusters,
    cacheMillis: 10_000,
    lastRefTime: Date.now(),
    hosts: hosts
      .filter((host) => host.enabled && wanted(host))
      .map((host) => ({ ...host, serviceName: `${group}@@${service}` })),
  };
}
