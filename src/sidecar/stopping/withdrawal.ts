import { setMaxListeners } from 'node:events';
import pLimit from 'p-limit';
import { canonicalHost } from '../../address.ts';
import { messageOf } from '../../errors.ts';
import { GRPC_DELIVERY_MS } from '../../model/grace-period.ts';
import { batchKey } from '../../model/names.ts';
import type { Acknowledgement, Registration } from '../../model/ports.ts';
import { Bell, REGISTRY_CALLS_AT_ONCE, within } from '../../waiting.ts';
import type { Knowledge } from '../knowledge.ts';
import { Delays } from './delays.ts';
import { Listing, READ_BACK_MS, type Withdrawing } from './listing.ts';

const RECHECK_MS = 500;
const RECHECK_MS_PER_REGISTRATION = 10;
const RETRY_MS = 300;
const REDISCOVER_MS = 2_000;
/** How long each part of going offline may delay the disable: the look before, the call, its effect. */
const OFFLINE_STEP_MS = 1_000;
/** A pod may be out for days. After ten minutes it asks Nacos every ten seconds. */
const OUT_BACKOFF_DIVISOR = 60;
const MAX_OUT_BACKOFF_MS = 10_000;

const LOST = 'Nacos has lost the registration, so it may have lost subscribers too';

/** What a withdrawal asks of its shutdown. */
export interface Intent {
  /** Whether the release leads to the app's end. */
  readonly stopsApp: boolean;
  /** False once a write could hit the app's successor. */
  mayWrite(): boolean;
}

const STAYING: Intent = { stopsApp: false, mayWrite: () => true };

/** Takes every registration out of the subscribers' view, and keeps it out. */
export class Withdrawal {
  readonly delays: Delays;
  /** Rings when a hold may have changed. */
  readonly bell: Bell;
  private readonly listings = new Map<string, Listing>();
  /** Those that a node may still be handing out. */
  private readonly unhidden = new Set<Listing>();
  /** The latest failure of each kind of step. */
  private readonly problems = new Map<string, string>();
  private firstDoubt?: string;
  private hasAskedApp = false;
  private discoveredAt?: number;
  private hiddenAt?: number;
  private writesFrom = Infinity;
  private intent = STAYING;
  private begunAt?: number;
  private isOutside = false;
  private readonly cancellation = new AbortController();
  private readonly signal = this.cancellation.signal;
  private readonly handedOver: Bell;

  private readonly forListings: Withdrawing = {
    signal: this.signal,
    limit: pLimit(REGISTRY_CALLS_AT_ONCE),
    writesFrom: () => this.writesFrom,
    wentOffline: () => this.hasAskedApp,
    disable: async (instance) => {
      if (this.signal.aborted || !this.intent.mayWrite()) return false;
      await this.known.restores.disable(instance, this.intent.stopsApp);
      return true;
    },
    timed: (read) => this.timed(read),
    noteDoubt: (why) => (this.firstDoubt ??= why),
    noteReappearance: () => this.listings.forEach((listing) => listing.voidAcknowledgements()),
    noteVisibility: (listing, isHidden) => this.noteVisibility(listing, isHidden),
  };

  /** `wasNeverAdmitted`: an app that waits for admission has had no cause to register. */
  constructor(
    private readonly known: Knowledge,
    private readonly wasNeverAdmitted: boolean,
    private readonly onChange: () => void,
  ) {
    this.bell = new Bell(known.world.clock);
    this.handedOver = new Bell(known.world.clock);
    this.delays = new Delays(known.world.clock);
    // Each service sleeps on it.
    setMaxListeners(0, this.signal);
  }

  get hasBegun(): boolean {
    return this.begunAt !== undefined;
  }

  get isCancelled(): boolean {
    return this.signal.aborted;
  }

  /** Nobody can have found the pod through Nacos, so Nacos is not asked. */
  get isOutsideNacos(): boolean {
    return this.isOutside || this.known.registrations.areNone;
  }

  /** Unset unless all registrations are known and none is listed. */
  get confirmedAt(): number | undefined {
    if (this.discoveredAt === undefined || this.unhidden.size > 0) return undefined;
    return this.hiddenAt ?? this.discoveredAt;
  }

  /** Why a caller may have been given the instance, or may not have heard of its removal. */
  get doubt(): string | undefined {
    return this.firstDoubt;
  }

  get wentOffline(): boolean {
    return this.hasAskedApp;
  }

  get warnings(): string[] {
    if (this.problems.size > 0 || this.confirmedAt !== undefined) return [...this.problems.values()];
    const isListed = this.listings.values().some(({ wasWritten }) => wasWritten);
    return [isListed ? 'Nacos took the write, but still lists the instance' : 'Nacos has not answered'];
  }

  get lastInstances(): Registration[] {
    return [...this.listings.values()].filter(({ isLast }) => isLast).map(({ first }) => first);
  }

  /**
   * Runs until it is cancelled. A shutdown may take over one that has begun.
   * `asksApp` says whether --offline-url should be called first.
   */
  begin(intent: Intent = STAYING, asksApp: Promise<boolean> = Promise.resolve(false)): void {
    const { registrations, callers, world } = this.known;
    this.intent = intent;
    this.handedOver.ring();
    if (this.hasBegun) return;
    this.begunAt = world.clock.now();
    const heldBack = this.wasNeverAdmitted && world.app.report()?.withdraws === true && !callers.wasRestarted;
    this.isOutside =
      intent !== STAYING && (registrations.areNone || (heldBack && registrations.all.length === 0));
    if (this.isOutside) this.discoveredAt = this.begunAt;
    else void this.attempt('keep', () => this.keep(asksApp));
    this.onChange();
  }

  cancel(): void {
    this.cancellation.abort();
    this.handedOver.ring();
  }

  /** False if it names no registration of this pod. */
  acknowledge(source: string, acknowledgement: Acknowledgement): boolean {
    const named = this.known.registrations
      .of(acknowledgement)
      .filter(
        ({ ip, port }) =>
          port === acknowledgement.port && canonicalHost(ip) === canonicalHost(acknowledgement.ip),
      )
      .flatMap((registration) => this.acknowledgementsOf(registration) ?? []);
    for (const sources of named) sources.add(source);
    if (named.length > 0) this.bell.ring();
    return named.length > 0;
  }

  readonly hasAcknowledged = (address: string, registration: Registration): boolean =>
    this.acknowledgementsOf(registration)?.has(address) === true;

  private acknowledgementsOf(registration: Registration): Set<string> | undefined {
    return this.listings.get(batchKey(registration))?.acknowledgementsOf(registration);
  }

  private async keep(asksApp: Promise<boolean>): Promise<void> {
    const { clock, registry } = this.known.world;
    const refreshing = this.attempt('refresh', async () => registry.isInUse && registry.refresh());
    // The starter leaves at once, and its callers may acknowledge before Nacos has answered us.
    this.track(this.known.registrations.all, refreshing);
    await refreshing;
    const discovering = this.keepDiscovering();
    if (await asksApp) await this.goOffline();
    this.writesFrom = clock.now() + (this.hasAskedApp ? OFFLINE_STEP_MS : 0);
    await discovering;
  }

  /** Returns early when a shutdown takes over. */
  private rest(ms: number): Promise<void> {
    const { clock } = this.known.world;
    if (this.intent !== STAYING || this.confirmedAt === undefined || this.signal.aborted)
      return clock.sleep(ms, this.signal);
    return this.handedOver.wait(
      Math.max(ms, Math.min((clock.now() - this.confirmedAt) / OUT_BACKOFF_DIVISOR, MAX_OUT_BACKOFF_MS)),
    );
  }

  private async goOffline(): Promise<void> {
    const { clock, app } = this.known.world;
    // What was enabled beforehand tells the app's own disable from an operator's.
    const giveUpAt = clock.now() + OFFLINE_STEP_MS;
    const isEarly = (): boolean =>
      this.listings.size === 0 ||
      [...this.unhidden].some(({ wasRead }) => !wasRead) ||
      this.known.restores.comebacksShowBy === Infinity;
    while (clock.now() < giveUpAt && isEarly()) await clock.sleep(READ_BACK_MS / 4);
    this.hasAskedApp = true;
    await within(
      clock,
      OFFLINE_STEP_MS,
      this.attempt('offline', async () => app.goOffline?.()),
    );
  }

  private async keepDiscovering(): Promise<void> {
    const { registrations, app, world } = this.known;
    while (!this.signal.aborted) {
      const isDone = await this.attempt('discover', async () => {
        const isFirst = this.discoveredAt === undefined;
        const found = await registrations.discover(isFirst);
        const isLost = isFirst && found.length === 0 && this.listings.size > 0 && app.isSameApp !== 'no';
        if (isLost && !this.hasAskedApp && !world.app.report()?.withdraws) this.firstDoubt ??= LOST;
        this.track(found);
        this.discoveredAt ??= world.clock.now();
        this.noteChange();
      });
      await this.rest(isDone ? Math.max(REDISCOVER_MS, this.recheckMs) : RETRY_MS);
    }
  }

  private get recheckMs(): number {
    return Math.max(RECHECK_MS, this.known.registrations.all.length * RECHECK_MS_PER_REGISTRATION);
  }

  private track(registrations: readonly Registration[], after?: Promise<unknown>): void {
    for (const registration of registrations) {
      const listing = this.listings.get(batchKey(registration));
      if (listing) listing.add(registration);
      else void this.follow(new Listing(this.known, this.forListings, registration), after);
    }
  }

  private async follow(listing: Listing, after?: Promise<unknown>): Promise<void> {
    this.listings.set(batchKey(listing.first), listing);
    await after;
    while (!this.signal.aborted) {
      let pauseMs = RETRY_MS;
      await this.attempt('withdraw', async () => (pauseMs = (await listing.check()) ?? this.recheckMs));
      await this.rest(pauseMs);
    }
  }

  private noteVisibility(listing: Listing, isHidden: boolean): void {
    if (!isHidden) {
      this.unhidden.add(listing);
      return;
    }
    this.unhidden.delete(listing);
    this.hiddenAt = this.known.world.clock.now();
    if (this.unhidden.size === 0) this.noteChange();
  }

  private noteChange(): void {
    this.bell.ring();
    this.onChange();
  }

  /** A Nacos that is slow to answer is slow to push. Once the push is out, that adds nothing. */
  private async timed<T>(read: Promise<T>): Promise<T> {
    const askedAt = this.known.world.clock.now();
    const isPushing = askedAt < (this.confirmedAt ?? Infinity) + GRPC_DELIVERY_MS;
    const answer = await read;
    if (isPushing) this.delays.noteNacosAnswer(askedAt);
    return answer;
  }

  private async attempt(step: string, work: () => Promise<unknown>): Promise<boolean> {
    try {
      await work();
      return true;
    } catch (error) {
      this.problems.set(step, messageOf(error));
      return false;
    }
  }
}
