import { canonicalIp, isIpv6 } from '../address.ts';
import { identify, PUBLIC_NAMESPACE, registrationKey, uniqueBy } from '../model/names.ts';
import { RegistryError, type Clock, type Registration, type ServiceId } from '../model/ports.ts';
import type { Address, Api } from './api.ts';
import { searchCatalog } from './catalog.ts';
import { covers, coversService, servicesIn, type Scope } from './scope.ts';

/** Routine searches of the catalog take at most a tenth of the time. */
const SEARCH_PAUSE_FACTOR = 10;
const MAX_SEARCH_PAUSE_MS = 15_000;

const GRPC_CLIENT_ID = /^\d+_(?<ip>.+)_\d+$/;
const HTTP_CLIENT_ID = /^(?<ip>.+):\d+#(true|false)$/;

/** Finds what is registered at the pod's addresses, the cheapest way that is sure to find it all. */
export class Discovery {
  private nextSearchAt = -Infinity;
  private canAskClients = false;

  constructor(
    private readonly scope: Scope & { readonly addresses: readonly string[] },
    private readonly likelyPorts: () => readonly number[],
    private readonly clock: Clock,
  ) {}

  private get likelyAddresses(): Address[] {
    return this.scope.addresses.flatMap((ip) => this.likelyPorts().map((port) => ({ ip, port })));
  }

  async find(api: Api, thorough: boolean): Promise<Registration[]> {
    const found = await this.findAnyhow(api, thorough);
    return uniqueBy(found.filter((each) => covers(this.scope, each)).map(identify), registrationKey);
  }

  private async findAnyhow(api: Api, thorough: boolean): Promise<Registration[]> {
    const { services, namespaces, groups } = this.scope;
    if (services === undefined) return this.findUnnamed(api, thorough);

    const isExact = namespaces !== undefined && groups !== undefined;
    const lookup = this.lookUp(api, servicesIn(this.scope, services));
    if (isExact) return lookup;
    // The default namespace and group are a guess, and the role may cover just those, or just others.
    const named = await unlessForbidden(lookup);
    if (named && services.every((name) => named.some(({ service }) => service === name))) return named;
    const others = this.findUnnamed(api, thorough);
    return named ? [...named, ...((await unlessForbidden(others)) ?? [])] : others;
  }

  private async findUnnamed(api: Api, thorough: boolean): Promise<Registration[]> {
    const isSearchDue = thorough || this.clock.now() >= this.nextSearchAt;
    const byClient = await this.askClients(api).catch((error: unknown) => {
      // Most roles may not list clients, and some gateways do not pass the call on. But a call that worked
      // last time has met an outage, and no search will follow to show it.
      if (this.canAskClients && !isSearchDue) throw error;
      return undefined;
    });
    this.canAskClients = byClient !== undefined;
    const found = byClient?.found ?? [];
    if (byClient?.isComplete || !isSearchDue) return found;

    const search = this.search(api);
    return [...found, ...((found.length > 0 ? await unlessForbidden(search) : await search) ?? [])];
  }

  /**
   * A gRPC client's id holds the address that Nacos sees, which a proxy or NAT hides. So the answer is
   * complete only if a gRPC client at the pod's own address has registered something of ours.
   */
  private async askClients(api: Api): Promise<{ found: Registration[]; isComplete: boolean } | undefined> {
    if (!api.clients) return undefined;
    const namespace = this.scope.namespaces?.[0] ?? PUBLIC_NAMESPACE;
    const found: Registration[] = [];
    let isComplete = false;
    for (const id of await api.clients.list(namespace)) {
      const { ip = '' } = (GRPC_CLIENT_ID.exec(id) ?? HTTP_CLIENT_ID.exec(id))?.groups ?? {};
      // Parsing thousands of IPv4 addresses, which have one spelling, would cost more than the request.
      if (!this.scope.addresses.includes(isIpv6(ip) ? (canonicalIp(ip) ?? '') : ip)) continue;
      const rows = await api.clients.published(id, namespace);
      const batches = rows.filter((row) => row.ip === '' && coversService(this.scope, row));
      const ours = [...rows.filter((row) => covers(this.scope, row)), ...(await this.lookUp(api, batches))];
      found.push(...ours);
      isComplete ||= ours.length > 0 && GRPC_CLIENT_ID.test(id);
    }
    return { found, isComplete };
  }

  private async lookUp(api: Api, services: readonly ServiceId[]): Promise<Registration[]> {
    const found: Registration[] = [];
    for (const service of services) {
      found.push(
        ...(await api.instancesOf(service, this.likelyAddresses)).filter((each) => covers(this.scope, each)),
      );
    }
    return found;
  }

  private async search(api: Api): Promise<Registration[]> {
    const { scope, clock } = this;
    const [ip, ...moreIps] = scope.addresses;
    const startedAt = clock.now();
    const found = await searchCatalog(api, {
      namespaces: scope.namespaces,
      addresses: this.likelyAddresses,
      wantsService: (service) => coversService(scope, service),
      wantsInstance: (instance) => covers(scope, instance),
      // The server compares addresses as text, and takes only one.
      ip: ip === undefined || moreIps.length > 0 || isIpv6(ip) ? undefined : ip,
    });
    const pauseMs = (clock.now() - startedAt) * SEARCH_PAUSE_FACTOR;
    this.nextSearchAt = clock.now() + Math.min(pauseMs, MAX_SEARCH_PAUSE_MS);
    return found;
  }
}

function unlessForbidden<T>(work: Promise<T>): Promise<T | undefined> {
  return work.catch((error: unknown) => {
    if (error instanceof RegistryError && error.access === 'no-permission') return undefined;
    throw error;
  });
}
