import { isIpv6, type Alias } from '../address.ts';
import { uniqueBy } from '../collections.ts';
import { identify, PUBLIC_NAMESPACE, registrationKey } from '../model/names.ts';
import type { Clock, Registration, ServiceId } from '../model/ports.ts';
import type { Address, Api } from './api.ts';
import { searchCatalog } from './catalog.ts';
import { addressOfClient } from './client-id.ts';
import { EMPTY_NAMESPACE } from './empty-namespace.ts';
import { firstPermitted, unlessForbidden, wherePermitted } from './permitted.ts';
import { covers, coversService, servicesIn, type Scope } from './scope.ts';
import { isSameName, spellings, spellingsOfService } from './spelling.ts';

/** Routine searches of the catalog take at most a tenth of the time. */
const SEARCH_PAUSE_FACTOR = 10;
const MAX_SEARCH_PAUSE_MS = 15_000;
/** An idle sidecar reads one page a minute, and meanwhile checks nothing else. */
const MIN_IDLE_SEARCH_PAUSE_MS = 600_000;

/** `thorough` always searches. `routine` and `idle` do not repeat a recent search. */
export type Effort = 'thorough' | 'routine' | 'idle';

/** Where to look besides. Unlike a scope, a hint excludes nothing. */
export interface Hints {
  ports(): readonly number[];
  services(): readonly ServiceId[];
  namespaces(): readonly string[];
}

/**
 * Finds what is registered at the pod's addresses. Asking by name or by client is quick, but only a search
 * of the catalog shows what a client at another address has registered there.
 */
export class Discovery {
  private lastSearch = { endedAt: -Infinity, tookMs: 0, found: [] as Registration[] };
  private canAskClients = false;

  constructor(
    private readonly scope: Scope & { readonly addresses: readonly string[] },
    private readonly hints: Hints,
    private readonly clock: Clock,
  ) {}

  private get likelyAddresses(): Address[] {
    const { addresses, aliases } = this.scope;
    return [...addresses.map((host): Alias => ({ host })), ...(aliases?.() ?? [])].flatMap(({ host, port }) =>
      (port === undefined ? this.hints.ports() : [port]).map((each) => ({ ip: host, port: each })),
    );
  }

  async find(api: Api, effort: Effort): Promise<Registration[]> {
    const found = await this.findAnyhow(api, effort);
    return uniqueBy(found.filter((each) => covers(this.scope, each)).map(identify), registrationKey);
  }

  /** What the clients at the pod's addresses have registered, in any namespace. */
  async askClients(api: Api): Promise<Registration[]> {
    const { scope } = this;
    const { clients } = api;
    if (!clients) return [];
    // The namespace serves only the permission check.
    const listing = await firstPermitted(
      spellings(scope.namespaces?.[0] ?? this.hints.namespaces()[0] ?? PUBLIC_NAMESPACE),
      async (namespace) => ({
        namespace,
        ids: await clients.list(namespace),
      }),
    );
    const found: Registration[] = [];
    for (const id of listing.ids.filter((each) => scope.addresses.includes(addressOfClient(each)))) {
      const rows = (await clients.published(id, listing.namespace)).filter((row) =>
        coversService(scope, row),
      );
      found.push(...rows.filter((row) => covers(scope, row)));
      for (const batch of rows.filter((row) => row.ip === '' && row.namespace !== EMPTY_NAMESPACE))
        found.push(...(await this.lookUp(api, batch)));
    }
    return found;
  }

  private async findAnyhow(api: Api, effort: Effort): Promise<Registration[]> {
    const { services } = this.scope;
    if (services === undefined) {
      // The app's own role may cover its services and allow no search.
      return this.findUnnamed(api, effort, []).catch(async (error: unknown) => {
        const told = this.hints.services();
        if (told.length === 0) throw error;
        await unlessForbidden(Promise.reject(error));
        return wherePermitted(told, (service) => this.lookUp(api, service));
      });
    }

    // The role may cover just the named services, or just others: the default namespace and group are a guess.
    const named = await unlessForbidden(this.lookUpNamed(api, services));
    if (named && isAllThatIsNamed(this.scope, named)) return named;
    const all = this.findUnnamed(api, effort, named ?? []);
    return named ? ((await unlessForbidden(all)) ?? named) : all;
  }

  private async findUnnamed(api: Api, effort: Effort, named: Registration[]): Promise<Registration[]> {
    const { endedAt, tookMs } = this.lastSearch;
    const [ageMs, pauseMs] = [this.clock.now() - endedAt, tookMs * SEARCH_PAUSE_FACTOR];
    const isSearchDue = effort !== 'routine' || ageMs >= Math.min(pauseMs, MAX_SEARCH_PAUSE_MS);
    const byClient = await this.askClients(api).catch((error: unknown) => {
      // Most roles may not list clients, and some gateways do not pass the call on. But a call that worked
      // last time has met an outage, and no search will follow to show it.
      if (this.canAskClients && !isSearchDue) throw error;
      return undefined;
    });
    this.canAskClients = byClient !== undefined;
    const found = [...named, ...(byClient ?? [])];
    if (!isSearchDue) return found;
    if (found.length === 0) return this.search(api, found);
    if (effort === 'idle' && ageMs < Math.max(pauseMs, MIN_IDLE_SEARCH_PAUSE_MS))
      return [...found, ...this.lastSearch.found];
    const more = await unlessForbidden(this.search(api, found)).catch((error: unknown) => {
      // A search that has never worked may be blocked by a gateway. That must not hide what was found.
      if (endedAt === -Infinity) return [];
      throw error;
    });
    return [...found, ...(more ?? [])];
  }

  /** A role for one service may not search, so the likely spellings of its name are tried one by one. */
  private async lookUpNamed(api: Api, names: readonly string[]): Promise<Registration[]> {
    const found: Registration[] = [];
    for (const typed of servicesIn(this.scope, names)) {
      found.push(
        ...(await wherePermitted(spellingsOfService(typed), (service) => this.lookUp(api, service))),
      );
    }
    return found;
  }

  private async lookUp(api: Api, service: ServiceId): Promise<Registration[]> {
    return (await api.instancesOf(service, this.likelyAddresses)).filter((each) => covers(this.scope, each));
  }

  private async search(api: Api, known: readonly Registration[]): Promise<Registration[]> {
    const { scope, clock } = this;
    const [ip, ...moreIps] = [...scope.addresses, ...(scope.aliases?.() ?? []).map(({ host }) => host)];
    const startedAt = clock.now();
    const found = await searchCatalog(api, {
      namespaces: scope.namespaces,
      seenNamespaces: [...known.map(({ namespace }) => namespace), ...this.hints.namespaces()],
      addresses: this.likelyAddresses,
      wantsService: (service) => coversService(scope, service),
      wantsInstance: (instance) => covers(scope, instance),
      // The server compares addresses as text, and takes only one.
      ip: ip === undefined || moreIps.length > 0 || isIpv6(ip) ? undefined : ip,
    });
    const knownKeys = new Set(known.map(registrationKey));
    this.lastSearch = {
      endedAt: clock.now(),
      tookMs: clock.now() - startedAt,
      found: found.filter((each) => !knownKeys.has(registrationKey(each))).map(identify),
    };
    return found;
  }
}

/** The settings name namespaces, groups and services, and each of the names has turned up. */
function isAllThatIsNamed({ namespaces, groups, services }: Scope, found: readonly ServiceId[]): boolean {
  const hasAll = (names: readonly string[] | undefined, part: keyof ServiceId): boolean =>
    names?.every((name) => found.some((each) => isSameName(each[part], name))) ?? false;
  return hasAll(namespaces, 'namespace') && hasAll(groups, 'group') && hasAll(services, 'service');
}
