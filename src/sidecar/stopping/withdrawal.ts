import { setMaxListeners } from 'node:events';
import pLimit from 'p-limit';
import { canonicalHost } from '../../address.ts';
import { messageOf } from '../../errors.ts';
import { GRPC_DELIVERY_MS } from '../../model/grace-period.ts';
import { batchKey, registrationKey } from '../../model/names.ts';
import type { Acknowledgement, Batch, Instance, Registration, ServiceId } from '../../model/ports.ts';
import { inParallel, REGISTRY_CALLS_AT_ONCE, within, Bell } from '../../waiting.ts';
import { FRESH_MS } from '../app-watch.ts';
import type { Knowledge } from '../knowledge.ts';
import { WRITE_LAG_MS } from '../pending-restores.ts';
import { Delays } from './delays.ts';

/** Nacos 2 shows a change after 500 to 600 ms, so an earlier read-back is wasted. */
const FIRST_READ_BACK_MS = 450;
const READ_BACK_MS = 40;
const RECHECK_MS = 500;
const RECHECK_MS_PER_REGISTRATION = 10;
const RETRY_MS = 300;
const REDISCOVER_MS = 2_000;
const REINSPECT_MS = 10_000;
/** How long each part of going offline may delay the disable: the look before, the call, its effect. */
const OFFLINE_STEP_MS = 1_000;

/** How long the starter gets to deregister before a disable, which Nacos 2+ would store as an override. */
const SELF_WITHDRAWAL_MS = 3_000;
/** A pod may be out for days. After ten minutes it asks Nacos every ten seconds. */
const OUT_BACKOFF_DIVISOR = 60;
const MAX_OUT_BACKOFF_MS = 10_000;

const LOST = 'Nacos has lost the registration, so it may have lost subscribers too';

interface Entry {
  readonly registration: Registration;
  readonly acknowledgedBy: Set<string>;
  /** As subscribers last saw it, until its disable has been checked. */
  before?: Instance;
  listedAt?: number;
  wroteAt?: number;
}

/** The entries that one request reads. */
interface Group {
  readonly entries: [Entry, ...Entry[]];
  isLast?: boolean;
  inspectedAt?: number;
}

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
  private readonly entries = new Map<string, Entry>();
  private readonly groups = new Map<string, Group>();
  /** The entries that a node may still be handing out. */
  private readonly unhidden = new Set<Entry>();
  private readonly limit = pLimit(REGISTRY_CALLS_AT_ONCE);
  /** The latest failure of each kind of step. */
  private readonly problems = new Map<string, string>();
  private firstDoubt?: string;
  private hasAskedApp = false;
  private discoveredAt?: number;
  private hiddenAt?: number;
  private writesFrom = Infinity;

  private readonly cancellation = new AbortController();
  private readonly signal = this.cancellation.signal;
  private readonly handedOver: Bell;
  private intent = STAYING;
  private begunAt?: number;
  private isOutside = false;
  /** Rings when a hold may have changed. */
  readonly bell: Bell;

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
    const isListed = [...this.entries.values()].some(({ wroteAt }) => wroteAt !== undefined);
    return [isListed ? 'Nacos took the write, but still lists the instance' : 'Nacos has not answered'];
  }

  get lastInstances(): Registration[] {
    return [...this.groups.values()]
      .filter(({ isLast }) => isLast)
      .map(({ entries }) => entries[0].registration);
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
      .flatMap((registration) => this.entries.get(registrationKey(registration)) ?? []);
    for (const entry of named) entry.acknowledgedBy.add(source);
    if (named.length > 0) this.bell.ring();
    return named.length > 0;
  }

  readonly hasAcknowledged = (address: string, registration: Registration): boolean =>
    this.entries.get(registrationKey(registration))?.acknowledgedBy.has(address) === true;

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

  private withdrawsItself(registration: ServiceId): boolean {
    const { withdraws, services = [] } = this.known.world.app.report() ?? {};
    return withdraws === true && services.some((service) => service.service === registration.service);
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
    const isUnseen = ({ before }: Entry): boolean => before === undefined;
    const giveUpAt = clock.now() + OFFLINE_STEP_MS;
    const isEarly = (): boolean =>
      this.entries.size === 0 ||
      [...this.unhidden].some(isUnseen) ||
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
        const isLost = isFirst && found.length === 0 && this.entries.size > 0 && app.isSameApp !== 'no';
        if (isLost && !this.hasAskedApp && !world.app.report()?.withdraws) this.firstDoubt ??= LOST;
        this.track(found);
        this.discoveredAt ??= world.clock.now();
        this.noteChange();
      });
      await this.rest(isDone ? Math.max(REDISCOVER_MS, this.recheckMs) : RETRY_MS);
    }
  }

  private get recheckMs(): number {
    return Math.max(RECHECK_MS, this.entries.size * RECHECK_MS_PER_REGISTRATION);
  }

  private track(registrations: readonly Registration[], after?: Promise<unknown>): void {
    for (const registration of registrations) {
      if (this.entries.has(registrationKey(registration))) continue;
      const entry = { registration, acknowledgedBy: new Set<string>() };
      this.entries.set(registrationKey(registration), entry);
      this.unhidden.add(entry);
      const group = this.groups.get(batchKey(registration));
      if (group) group.entries.push(entry);
      else void this.follow({ entries: [entry] }, after);
    }
  }

  private async follow(group: Group, after?: Promise<unknown>): Promise<void> {
    this.groups.set(batchKey(group.entries[0].registration), group);
    await after;
    while (!this.signal.aborted) {
      let pauseMs = RETRY_MS;
      await this.attempt('withdraw', async () => (pauseMs = await this.check(group)));
      await this.rest(pauseMs);
    }
  }

  /** Returns the time to the next check. */
  private async check(group: Group): Promise<number> {
    const { clock } = this.known.world;
    const listed = await this.limit(() => this.look(group));
    if (listed.length > 0) return this.hide(listed);
    if (group.entries.some((entry) => this.unhidden.has(entry))) return READ_BACK_MS;
    await this.inspect(group);
    return clock.now() < this.known.restores.comebacksShowBy ? READ_BACK_MS : this.recheckMs;
  }

  /** Returns the entries that are listed. */
  private async look(group: Group): Promise<Entry[]> {
    if (this.signal.aborted) return [];
    const { restores, world } = this.known;
    const entries = [...group.entries];
    const mayMissComeback = world.clock.now() < restores.comebacksShowBy;
    const { listed, usable, doubt } = await this.timed(this.known.look(batchOf(group))).catch(
      (error: unknown) => {
        if (entries.some((entry) => !this.unhidden.has(entry)))
          this.firstDoubt ??= `Nacos failed during the hold: ${messageOf(error)}`;
        throw error;
      },
    );
    this.firstDoubt ??= doubt;
    // As of the moment at which it left: a replacement may come, and a sibling go, while it is still listed.
    const isLeaving = entries.some((entry) => this.unhidden.has(entry) && entry.listedAt !== undefined);
    if (isLeaving || listed.some(Boolean)) group.isLast = usable.length === 0;
    return entries.filter((entry, index) => {
      const instance = listed[index];
      if (instance) this.noteListed(entry, instance);
      else if (!mayMissComeback && this.unhidden.delete(entry)) this.noteHidden();
      return instance !== undefined;
    });
  }

  private noteListed(entry: Entry, instance: Instance): void {
    entry.before = instance;
    if (!this.unhidden.has(entry)) entry.listedAt = undefined;
    entry.listedAt ??= this.known.world.clock.now();
    if (this.unhidden.has(entry)) return;
    this.unhidden.add(entry);
    entry.wroteAt = undefined;
    for (const each of this.entries.values()) each.acknowledgedBy.clear();
  }

  private noteHidden(): void {
    this.hiddenAt = this.known.world.clock.now();
    if (this.unhidden.size === 0) this.noteChange();
  }

  private noteChange(): void {
    this.bell.ring();
    this.onChange();
  }

  private async hide(listed: readonly Entry[]): Promise<number> {
    const { clock } = this.known.world;
    const isDue = ({ registration, listedAt = 0, wroteAt = -Infinity }: Entry): boolean =>
      clock.now() >= Math.max(this.writesFrom, wroteAt + WRITE_LAG_MS) &&
      (clock.now() >= listedAt + SELF_WITHDRAWAL_MS || !this.withdrawsItself(registration));
    const due = listed.filter(isDue);
    if (due.length === 0) return READ_BACK_MS;
    await inParallel(due, (entry) =>
      this.limit(async () => {
        if (this.signal.aborted || !entry.before || !this.intent.mayWrite()) return;
        // Whoever spoke before this write may have picked the instance up again.
        entry.acknowledgedBy.clear();
        await this.known.restores.disable(entry.before, this.intent.stopsApp);
        entry.wroteAt = clock.now();
      }),
    );
    return FIRST_READ_BACK_MS;
  }

  /** Makes sure that our disables can be undone without loss, and notes how long the instances stay. */
  private async inspect(group: Group): Promise<void> {
    const { restores, app, world } = this.known;
    const { inspectedAt = -Infinity } = group;
    const entries = [...group.entries];
    if (entries.every(({ before }) => !before) && world.clock.now() - inspectedAt < REINSPECT_MS) return;
    const standings = await this.limit(() =>
      this.signal.aborted ? [] : this.timed(this.known.inspect(batchOf(group))),
    );
    // A restarted app's metadata differs for reasons of its own.
    const isSameApp = entries.some(({ before }) => before) && !app.look(FRESH_MS).wasReplaced;
    await inParallel(entries.entries(), async ([index, entry]) => {
      const [{ before }, standing] = [entry, standings[index]];
      if (before && isSameApp && !this.signal.aborted) {
        if (standing?.kind === 'withdrawn') await world.registry.keepMetadata(before, standing.instance);
        // Spring's actuator goes offline by disabling. Without our marker, that would stick to the address.
        if (standing?.kind === 'disabled' && this.hasAskedApp) await restores.disable(before, true);
      }
      entry.before = undefined;
    });
    group.inspectedAt = world.clock.now();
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

function batchOf({ entries: [first, ...others] }: Group): Batch {
  return [first.registration, ...others.map(({ registration }) => registration)];
}
