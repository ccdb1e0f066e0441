import { groupBy } from '../../collections.ts';
import { messageOf } from '../../errors.ts';
import { serviceKey } from '../../model/names.ts';
import type { Registry, ServiceId, Subscriber, World } from '../../model/ports.ts';
import { inParallel } from '../../waiting.ts';
import { RESUBSCRIBE_MS } from '../nacos-access.ts';

/** How old a list may be during a shutdown. Nacos shows a new subscriber a moment after it has its instances. */
export const REREAD_SUBSCRIBERS_MS = 3_000;
/** A little longer than its traffic is remembered, or a subscriber that has gone would turn into a poller. */
const REMEMBER_MISSING_MS = 660_000;

/** One address among the subscribers of one service. */
export interface Subscription {
  readonly service: ServiceId;
  /** Several if several apps are behind the address. */
  readonly rows: readonly Subscriber[];
  readonly seenAt: number;
  /** Since when Nacos has not listed it. */
  readonly missingSince?: number;
  /** The list that lacked it was whole. */
  readonly isSurelyMissing?: boolean;
  /** When it came back, perhaps with an old list of instances. */
  readonly returnedAt?: number;
}

interface Roll {
  readonly byAddress: Map<string, Subscription>;
  readAt: number;
  doubt?: { readonly why: string; readonly at: number };
}

/** Who subscribes to the pod's services, and who lately did: one that Nacos has lost still has our address. */
export class Subscribers {
  private readonly rolls = new Map<string, Roll>();
  private cached?: Map<string, Subscription[]>;

  /** `mayHaveLostSome`: whether Nacos has been away. */
  constructor(
    private readonly world: World,
    private readonly mayHaveLostSome: () => boolean,
  ) {}

  get byAddress(): ReadonlyMap<string, readonly Subscription[]> {
    if (this.cached) return this.cached;
    const all = (this.cached = new Map<string, Subscription[]>());
    for (const { byAddress } of this.rolls.values()) {
      for (const [address, subscription] of byAddress) {
        const own = all.get(address);
        if (own) own.push(subscription);
        else all.set(address, [subscription]);
      }
    }
    return all;
  }

  /** Why a subscriber may be missing from the latest list, or from one that was read since then. */
  doubtSince(since: number): string | undefined {
    for (const { doubt, readAt } of this.rolls.values()) {
      if (doubt && doubt.at >= Math.min(since, readAt)) return doubt.why;
    }
    return undefined;
  }

  unreadSince(services: readonly ServiceId[], since: number): ServiceId[] {
    return services.filter((service) => (this.rolls.get(serviceKey(service))?.readAt ?? -Infinity) < since);
  }

  /** Never rejects: a failure becomes a doubt. */
  read(services: readonly ServiceId[], signal?: AbortSignal): Promise<void> {
    return inParallel(services, async (service) => {
      if (signal?.aborted) return;
      const readAt = this.world.clock.now();
      await this.readOne(service, this.world.registry).catch((error: unknown) =>
        this.note(service, readAt, [], `the subscribers cannot be read: ${messageOf(error)}`),
      );
    });
  }

  async readOne(service: ServiceId, registry: Registry): Promise<void> {
    const startedAt = this.world.clock.now();
    const { rows, doubt } = await registry.subscribers(service);
    // A paced request has waited for its turn, so its start says little.
    this.note(service, registry === this.world.registry ? startedAt : this.world.clock.now(), rows, doubt);
  }

  /** Drops the services that the pod no longer has. */
  keepOnly(services: readonly ServiceId[]): void {
    if (this.rolls.size <= services.length) return;
    const kept = new Set(services.map(serviceKey));
    for (const key of this.rolls.keys()) if (!kept.has(key)) this.rolls.delete(key);
    this.cached = undefined;
  }

  private note(service: ServiceId, readAt: number, rows: readonly Subscriber[], doubt?: string): void {
    const now = this.world.clock.now();
    const roll: Roll = this.rolls.get(serviceKey(service)) ?? { byAddress: new Map(), readAt };
    // Of two reads side by side, the older may end last.
    if (readAt < roll.readAt) return;
    const hadGap = now < (roll.doubt?.at ?? -Infinity) + RESUBSCRIBE_MS || this.mayHaveLostSome();
    const listed = groupBy(rows, ({ address }) => address);

    for (const [address, earlier] of roll.byAddress) {
      if (listed.has(address)) continue;
      const { missingSince = now } = earlier;
      if (now - missingSince > REMEMBER_MISSING_MS && !doubt) roll.byAddress.delete(address);
      else roll.byAddress.set(address, { ...earlier, missingSince, isSurelyMissing: !doubt });
    }
    for (const [address, own] of listed) {
      const earlier = roll.byAddress.get(address);
      const isBack = earlier ? earlier.missingSince !== undefined : hadGap;
      // Of two apps at one address, one may be the one that Nacos has lost.
      const isFewer = earlier !== undefined && appsIn(own) < appsIn(earlier.rows);
      const keepsRows = isFewer && now - earlier.seenAt < REMEMBER_MISSING_MS;
      roll.byAddress.set(address, {
        service,
        rows: keepsRows ? earlier.rows : own,
        seenAt: keepsRows ? earlier.seenAt : readAt,
        returnedAt: isBack ? now : earlier?.returnedAt,
      });
    }
    roll.readAt = readAt;
    if (doubt) roll.doubt = { why: doubt, at: readAt };
    this.rolls.set(serviceKey(service), roll);
    this.cached = undefined;
  }
}

/** Nacos merges the rows of apps that have one address and one client version. */
export function appsIn(rows: readonly Subscriber[]): number {
  const clients = new Set(rows.flatMap((row) => row.clients ?? []));
  return Math.max(clients.size, new Set(rows.map(({ agent }) => agent)).size);
}
