import { groupBy } from '../../collections.ts';
import type { Peer, PollerList, Registration, World } from '../../model/ports.ts';
import type { AppWatch } from '../app-watch.ts';
import { RESUBSCRIBE_MS, type NacosAccess } from '../nacos-access.ts';
import type { Registrations } from '../registrations.ts';
import { Declarations } from './declarations.ts';
import type { Caller } from './holds.ts';
import { Pollers, type Poller } from './pollers.ts';
import { profileOf, subscribesTo, type HoldProgress } from './profile.ts';
import { Siblings } from './siblings.ts';
import { Subscribers, type Subscription } from './subscribers.ts';

/** Nacos takes up to a minute to start, and its subscribers then need time to come back. */
const LINK_LOSS_MS = 60_000 + RESUBSCRIBE_MS;
/** The connections of an app that has been replaced may close a little after its successor listens. */
const OLD_APP_CLOSES_MS = 3_000;
/** How long a gap in the record of traffic counts. */
const BLIND_MS = 600_000;
const NEW_PEER_GAP_MS = 20_000;
const NEW_PEER_GAP_MS_PER_SERVICE = 1_000;
const SWAP_GAP_MS = 300_000;
/** A starting app may take this long to answer a peer's first request, and so to say what it was. */
const FIRST_ANSWER_MS = 120_000;

/** Who may be routing to the pod: subscribers and pollers, present and remembered. */
export class Callers {
  readonly subscribers: Subscribers;
  readonly pollers: Pollers;
  readonly siblings: Siblings;
  readonly declarations: Declarations;
  private blindUntil = -Infinity;
  private newPeerAt = -Infinity;
  private checkedAt = -Infinity;
  private swappedAt = -Infinity;

  constructor(
    private readonly world: World,
    private readonly registrations: Registrations,
    private readonly app: AppWatch,
    private readonly access: NacosAccess,
  ) {
    this.subscribers = new Subscribers(world, () => this.whyNacosMayHaveLostSome(Infinity) !== undefined);
    this.pollers = new Pollers(world.clock);
    this.declarations = new Declarations(world);
    this.siblings = new Siblings(world, registrations, this.pollers, (poller) => this.isWorthSharing(poller));
  }

  /** Why a caller may have gone unseen, for a shutdown that began then. */
  doubt(startedAt: number): string | undefined {
    const { traffic } = this.world;
    return (
      this.subscribers.doubtSince(startedAt) ??
      traffic.doubt ??
      this.siblings.doubt ??
      this.whyNacosMayHaveLostSome(startedAt) ??
      (this.wasRestarted ? 'the sidecar was restarted, and saw no traffic meanwhile' : undefined)
    );
  }

  get wasRestarted(): boolean {
    return this.world.clock.now() < this.blindUntil;
  }

  noteRestart(): void {
    this.blindUntil = this.world.clock.now() + BLIND_MS;
  }

  list(progress?: HoldProgress): Caller[] {
    const { traffic, app } = this.world;
    const report = app.report();
    const peers = new Map(traffic.peers().map((peer) => [peer.address, peer]));
    const polled = groupBy(this.sortOut(peers.values()), ({ address }) => address);
    const subscribed = [...this.subscribers.byAddress.keys()].filter((address) => !this.isPodItself(address));

    return [...new Set([...subscribed, ...polled.keys()])].flatMap((address) => {
      const peer = peers.get(address);
      const subscriptions = this.subscriptionsOf(address);
      const polledPorts = polled.get(address)?.map(({ port }) => port) ?? [];
      // A subscriber may work out another port from the registered one.
      const counts = ([port]: [number, number]): boolean =>
        !report?.isObserver(address, port) && (polledPorts.includes(port) || subscriptions.length > 0);
      const times = [...(peer?.sentAt ?? [])].filter(counts).map(([, at]) => at);
      const evidence = {
        address,
        subscriptions,
        polledPorts,
        lastSentAt: times.length > 0 ? Math.max(...times) : undefined,
        isConnected: peer?.isConnected ?? false,
        isRelay: traffic.isRelay(address),
        heard: this.declarations.of(address),
      };
      return profileOf(evidence, this.registrations, progress) ?? [];
    });
  }

  /** Whether anyone subscribes to this registration's service, or polls for it. */
  hasAny(registration: Registration): boolean {
    const ports = this.registrations.portsOf(registration);
    const isListed = (subscription: Subscription): boolean => subscription.missingSince === undefined;
    const subscribes = (address: string): boolean =>
      subscribesTo(this.subscriptionsOf(address).filter(isListed), [registration]);
    return (
      this.subscribers.byAddress.keys().some(subscribes) ||
      this.sortOut(this.world.traffic.peers()).some(({ port }) => ports.includes(port))
    );
  }

  /** For a sibling's `swapWithSiblings`. Undefined if this pod has no such service. */
  async answerSibling(theirs: PollerList): Promise<PollerList | undefined> {
    if (this.registrations.of(theirs).length === 0) return undefined;
    await this.world.traffic.sample();
    this.sortOut(this.world.traffic.peers());
    return this.siblings.answer(theirs);
  }

  /** Asks the callers' sidecars that have not been asked since then. */
  async askSince(since: number): Promise<void> {
    const addresses = this.list().map(({ address }) => address);
    await this.declarations.askSince(addresses, since);
  }

  async swapWithSiblings(): Promise<void> {
    this.swappedAt = this.world.clock.now();
    this.sortOut(this.world.traffic.peers());
    await this.siblings.swap();
  }

  /** Between shutdowns, once a second. */
  async keepUp(): Promise<void> {
    const { clock, traffic } = this.world;
    const { services, calledPorts } = this.registrations;
    traffic.watch([...calledPorts]);
    await traffic.keepUp();
    const peers = traffic.peers();
    const lastSeenAt = new Map<string, number>();
    for (const { address, at } of this.sortOut(peers)) lastSeenAt.set(address, at);
    for (const [address, [first]] of this.subscribers.byAddress)
      lastSeenAt.set(address, first?.seenAt ?? -Infinity);
    for (const { address, sentAt } of peers)
      if (lastSeenAt.has(address)) lastSeenAt.set(address, Math.max(...sentAt.values()));
    await this.declarations.keepUp(lastSeenAt);

    // A subscriber that is never seen as one would count as a poller for a day.
    const gapMs = Math.max(NEW_PEER_GAP_MS, services.length * NEW_PEER_GAP_MS_PER_SERVICE);
    if (this.newPeerAt > this.checkedAt && clock.now() > this.checkedAt + gapMs) {
      this.checkedAt = clock.now();
      void this.subscribers.read(services);
    }
    this.subscribers.keepOnly(services);
    if (clock.now() > this.swappedAt + SWAP_GAP_MS) await this.swapWithSiblings();
  }

  /** Remembers the peers that do not subscribe, and returns all pollers that count. */
  private sortOut(peers: Iterable<Peer>): Poller[] {
    const { traffic, clock } = this.world;
    const report = this.world.app.report();
    const ports = this.registrations.calledPorts;
    const isCalled = (port: number): boolean =>
      ports.size > 0 ? ports.has(port) : !this.registrations.areNone;
    const isNoPoller = ({ address, port }: Poller): boolean =>
      traffic.isIgnored(address) ||
      !isCalled(port) ||
      subscribesTo(this.subscriptionsOf(address), this.registrations.leadingTo(port));
    for (const { address, sentAt } of peers) {
      for (const [port, at] of sentAt) {
        const poller = { address, port, at, firstHeardAt: clock.now() };
        if (!report?.isObserver(address, port) && !isNoPoller(poller) && this.pollers.note(poller))
          this.newPeerAt = clock.now();
      }
    }
    const wasMistaken = ({ address, port, firstHeardAt = -Infinity }: Poller): boolean =>
      clock.now() < firstHeardAt + FIRST_ANSWER_MS && report?.isObserver(address, port) === true;
    this.pollers.forget(wasMistaken);
    // Until the app has registered, a port from the notes is not known to be called.
    this.pollers.forget((poller) => this.registrations.grewAt !== undefined && isNoPoller(poller));
    return this.pollers.all.filter((poller) => !isNoPoller(poller));
  }

  /** A poller whose own sidecar has come and gone is a replaced pod, which a sibling could not tell. */
  private isWorthSharing({ address, at }: Poller): boolean {
    const { hasSidecar, silentSince = -Infinity } = this.declarations.of(address);
    return !hasSidecar || at > silentSince;
  }

  private subscriptionsOf(address: string): readonly Subscription[] {
    return (this.isPodItself(address) ? undefined : this.subscribers.byAddress.get(address)) ?? [];
  }

  private isPodItself(address: string): boolean {
    const { isShared, addresses } = this.world.policy;
    return !isShared && addresses.includes(address);
  }

  private whyNacosMayHaveLostSome(before: number): string | undefined {
    const { clock, traffic } = this.world;
    const { linkLostAt } = traffic;
    // An app closes connections of its own accord while it starts and when it stops.
    const { grewAt = Infinity } = this.registrations;
    const steadySince = this.app.since > grewAt ? this.app.since + OLD_APP_CLOSES_MS : grewAt;
    const hasLostLink =
      linkLostAt > steadySince && linkLostAt < before && clock.now() < linkLostAt + LINK_LOSS_MS;
    if (hasLostLink) return 'the app has just lost its connection to Nacos, so subscribers may have too';
    return this.access.wasLatelyDown ? 'Nacos has just been away, so subscribers may not be back' : undefined;
  }
}
