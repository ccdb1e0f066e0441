import { messageOf } from '../errors.ts';
import type { Declarations } from './declarations.ts';
import type { Caller } from './holds.ts';
import type { Inventory } from './inventory.ts';
import { serviceKey } from '../model/names.ts';
import type { Peer, Registration, Registry, ServiceId, Subscriber, World } from '../model/ports.ts';
import { inParallel } from '../waiting.ts';

interface Roll {
  /** By address, then by agent. An address has several rows if several apps are behind it. */
  readonly rows: Map<string, Map<string, Subscriber>>;
  readAt: number;
  doubt?: string;
}

export type HasAcknowledged = (address: string, registration: Registration) => boolean;

/** Who the callers are: subscribers and peers together. Reads add up, so no one drops out of a shutdown. */
export class Census {
  private readonly rolls = new Map<string, Roll>();
  private readonly informedAt = new Map<string, number>();

  constructor(
    private readonly world: World,
    private readonly inventory: Inventory,
    private readonly declarations: Declarations,
  ) {}

  /** Why a subscriber may be missing. */
  get doubt(): string | undefined {
    return [...this.rolls.values()].find(({ doubt }) => doubt)?.doubt;
  }

  /** The services whose subscribers have not been asked for since then. */
  unreadSince(since: number): ServiceId[] {
    return this.inventory.services.filter(
      (service) => (this.rolls.get(serviceKey(service))?.readAt ?? -Infinity) < since,
    );
  }

  read(services: readonly ServiceId[]): Promise<void> {
    return inParallel(services, (service) => this.readOne(service, this.world.registry, false));
  }

  /** Reads one service anew, for a forecast. */
  reread(service: ServiceId, registry: Registry): Promise<void> {
    return this.readOne(service, registry, true);
  }

  callers(hasAcknowledged: HasAcknowledged = () => false): Caller[] {
    const { inventory, declarations } = this;
    const peers = new Map(this.world.traffic.peers(inventory.appPorts).map((peer) => [peer.address, peer]));
    const { registrations } = inventory;
    const subscribed = this.subscriptionsByAddress(registrations);
    const pollers = [...peers.values()].filter((peer) => !peer.isIgnored).map(({ address }) => address);

    return [...new Set([...subscribed.keys(), ...pollers])].map((address) => {
      const peer = peers.get(address);
      const own = subscribed.get(address) ?? [];
      // One app cannot speak for the others behind its address.
      const isCrowded = peer?.isNode === true || own.some(({ rows }) => rows.length > 1);
      const used = [...own.map(({ registration }) => registration), ...polled(peer, own, registrations)];
      return {
        address,
        subscriptions: own.flatMap(({ registration, rows }) =>
          rows.map(({ agent, isUdp }) => ({ agent, isUdp, isDubbo: inventory.isDubbo(registration) })),
        ),
        declaredMs: isCrowded ? undefined : declarations.of(address, own.length > 0, peer?.lastSentAt),
        hasAcknowledged:
          !isCrowded && used.length > 0 && used.every((each) => hasAcknowledged(address, each)),
        lastSentAt: peer?.lastSentAt,
        informedAt: this.informedAt.get(address),
      };
    });
  }

  private subscriptionsByAddress(registrations: readonly Registration[]): Map<string, Subscribed[]> {
    const { addresses, isShared } = this.world.policy;
    const byAddress = new Map<string, Subscribed[]>();
    for (const registration of registrations) {
      for (const [address, rows] of this.rolls.get(serviceKey(registration))?.rows ?? []) {
        if (!isShared && addresses.includes(address)) continue;
        const own = byAddress.get(address) ?? [];
        own.push({ registration, rows: [...rows.values()] });
        byAddress.set(address, own);
      }
    }
    return byAddress;
  }

  private async readOne(service: ServiceId, registry: Registry, replaces: boolean): Promise<void> {
    const readAt = this.world.clock.now();
    const { rows, doubt } = await registry.subscribers(service).catch((error: unknown) => {
      if (replaces) throw error;
      return { rows: [], doubt: `the subscribers cannot be read: ${messageOf(error)}` };
    });
    const earlier = replaces ? undefined : this.rolls.get(serviceKey(service));
    const roll: Roll = earlier ?? { rows: new Map(), readAt };
    for (const row of rows) {
      const agents = roll.rows.get(row.address) ?? new Map<string, Subscriber>();
      // It may have been cut off from Nacos until now, with the old list.
      if (agents.size === 0 && roll.doubt) this.informedAt.set(row.address, this.world.clock.now());
      roll.rows.set(row.address, agents.set(row.agent, row));
    }
    roll.readAt = readAt;
    roll.doubt ??= doubt;
    this.rolls.set(serviceKey(service), roll);
  }
}

interface Subscribed {
  readonly registration: Registration;
  readonly rows: Subscriber[];
}

/** What a peer may have found by polling: all on the ports that it calls without a subscription. */
function polled(
  peer: Peer | undefined,
  own: readonly Subscribed[],
  all: readonly Registration[],
): Registration[] {
  const ports = [...(peer?.ports ?? [])].filter(
    (port) => !own.some((each) => each.registration.port === port),
  );
  return ports.length === 0 ? [] : all.filter(({ port }) => ports.includes(port));
}
