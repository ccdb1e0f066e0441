import { setMaxListeners } from 'node:events';
import pLimit from 'p-limit';
import { canonicalIp } from '../address.ts';
import { messageOf } from '../errors.ts';
import { WRITE_LAG_MS } from './claims.ts';
import { registrationKey, serviceKey } from '../model/names.ts';
import type { Pod } from './pod.ts';
import type { Acknowledgement, Instance, Registration } from '../model/ports.ts';
import { REGISTRY_CALLS_AT_ONCE, within } from '../waiting.ts';

/** Nacos 2 shows a change after 500 to 600 ms, so an earlier read-back is wasted. */
const FIRST_READ_BACK_MS = 450;
const READ_BACK_MS = 40;
const RECHECK_MS = 500;
const RECHECK_MS_PER_REGISTRATION = 15;
const RETRY_MS = 300;
const REDISCOVER_MS = 2_000;
const REINSPECT_MS = 10_000;
/** How long each part of going offline may delay the disable: the look before, the call, its effect. */
const OFFLINE_STEP_MS = 1_000;

interface Entry {
  readonly registration: Registration;
  readonly acknowledgedBy: Set<string>;
  /** Since when no node has listed it. */
  hiddenAt?: number;
  /** As subscribers last saw it, until its disable has been checked. */
  before?: Instance;
  isLast?: boolean;
  wroteAt?: number;
  inspectedAt?: number;
}

/** Takes every registration out of the subscribers' view, and keeps it out. */
export class Withdrawal {
  /** Why a node may still have been handing the instance out. */
  doubt?: string;
  wentOffline = false;
  /** Asked before each write. */
  mayWrite: () => Promise<boolean> = async () => true;

  private readonly entries = new Map<string, Entry>();
  private readonly limit = pLimit(REGISTRY_CALLS_AT_ONCE);
  /** The latest failure of each kind of step. */
  private readonly problems = new Map<string, string>();
  private discoveredAt?: number;
  private writesFrom = Infinity;

  constructor(
    private readonly pod: Pod,
    private readonly signal: AbortSignal,
    private readonly onChange: () => void,
    private readonly wasRestarted: () => Promise<boolean>,
  ) {
    // Each registration sleeps on it.
    setMaxListeners(0, signal);
  }

  /** Unset unless all registrations are known and none is listed. */
  get confirmedAt(): number | undefined {
    const times = Array.from(this.entries.values(), ({ hiddenAt }) => hiddenAt ?? Infinity);
    const latest = times.length === 0 ? this.discoveredAt : Math.max(...times);
    return this.discoveredAt === undefined || latest === Infinity ? undefined : latest;
  }

  get warnings(): string[] {
    if (this.problems.size > 0 || this.confirmedAt !== undefined) return [...this.problems.values()];
    const isListed = [...this.entries.values()].some(({ wroteAt }) => wroteAt !== undefined);
    return [isListed ? 'Nacos took the write, but still lists the instance' : 'Nacos has not answered'];
  }

  get lastInstances(): Registration[] {
    return [...this.entries.values()].filter(({ isLast }) => isLast).map(({ registration }) => registration);
  }

  /** Runs until the signal aborts. `asksApp` says whether the app should deregister itself first. */
  async keep(asksApp: Promise<boolean>): Promise<void> {
    const { clock, registry, policy } = this.pod.world;
    if (!policy.isCallerOnly) await this.attempt('refresh', () => registry.refresh());
    this.track(this.pod.inventory.registrations);
    const discovering = this.keepDiscovering();
    if (await asksApp) await this.goOffline();
    this.writesFrom = clock.now() + (this.wentOffline ? OFFLINE_STEP_MS : 0);
    await discovering;
  }

  /** False if it names no registration of this pod. */
  acknowledge(source: string, acknowledgement: Acknowledgement): boolean {
    const named = [...this.entries.values()].filter(
      ({ registration }) =>
        registration.port === acknowledgement.port &&
        serviceKey(registration) === serviceKey(acknowledgement) &&
        canonicalIp(registration.ip) === canonicalIp(acknowledgement.ip),
    );
    for (const entry of named) entry.acknowledgedBy.add(source);
    return named.length > 0;
  }

  readonly hasAcknowledged = (address: string, registration: Registration): boolean =>
    this.entries.get(registrationKey(registration))?.acknowledgedBy.has(address) === true;

  private async goOffline(): Promise<void> {
    const { clock, app } = this.pod.world;
    // What was enabled beforehand tells the app's own disable from an operator's.
    const isUnseen = ({ before, hiddenAt }: Entry): boolean => before === undefined && hiddenAt === undefined;
    const giveUpAt = clock.now() + OFFLINE_STEP_MS;
    while (clock.now() < giveUpAt && (this.entries.size === 0 || [...this.entries.values()].some(isUnseen))) {
      await clock.sleep(READ_BACK_MS / 4);
    }
    this.wentOffline = true;
    await within(
      clock,
      OFFLINE_STEP_MS,
      this.attempt('offline', async () => app.goOffline?.()),
    );
  }

  private async keepDiscovering(): Promise<void> {
    const { clock } = this.pod.world;
    while (!this.signal.aborted) {
      const isDone = await this.attempt('discover', async () => {
        this.track(await this.pod.inventory.discover(this.discoveredAt === undefined));
        this.discoveredAt ??= clock.now();
        this.onChange();
      });
      await clock.sleep(isDone ? REDISCOVER_MS : RETRY_MS, this.signal);
    }
  }

  private track(registrations: readonly Registration[]): void {
    for (const registration of registrations) {
      if (this.entries.has(registrationKey(registration))) continue;
      const entry = { registration, acknowledgedBy: new Set<string>() };
      this.entries.set(registrationKey(registration), entry);
      void this.follow(entry);
    }
  }

  private async follow(entry: Entry): Promise<void> {
    while (!this.signal.aborted) {
      let pauseMs = RETRY_MS;
      await this.attempt('withdraw', async () => (pauseMs = await this.check(entry)));
      await this.pod.world.clock.sleep(pauseMs, this.signal);
    }
  }

  /** Returns the time to the next check. */
  private async check(entry: Entry): Promise<number> {
    const { clock, registry } = this.pod.world;
    const { listed, isLast, doubt } = await this.limit(() => registry.look(entry.registration)).catch(
      (error: unknown) => {
        if (entry.hiddenAt !== undefined) this.doubt ??= `Nacos failed during the hold: ${messageOf(error)}`;
        throw error;
      },
    );
    this.doubt ??= doubt;
    if (listed) {
      entry.isLast = isLast;
      return this.hide(entry, listed);
    }
    if (entry.hiddenAt === undefined) {
      entry.hiddenAt = clock.now();
      this.onChange();
    }
    await this.inspect(entry);
    return Math.max(RECHECK_MS, this.entries.size * RECHECK_MS_PER_REGISTRATION);
  }

  private async hide(entry: Entry, listed: Instance): Promise<number> {
    const { clock } = this.pod.world;
    this.pod.inventory.note(listed);
    entry.before = listed;
    if (entry.hiddenAt !== undefined) {
      entry.hiddenAt = entry.wroteAt = undefined;
      for (const each of this.entries.values()) each.acknowledgedBy.clear();
    }
    const isWaiting = clock.now() < Math.max(this.writesFrom, (entry.wroteAt ?? -Infinity) + WRITE_LAG_MS);
    if (isWaiting) return READ_BACK_MS;
    if (!(await this.mayWrite())) return RECHECK_MS;
    await this.limit(async () => {
      if (this.signal.aborted) return;
      // Whoever spoke before this write may have picked the instance up again.
      entry.acknowledgedBy.clear();
      await this.pod.claims.disable(listed);
    });
    entry.wroteAt = clock.now();
    return FIRST_READ_BACK_MS;
  }

  /** Makes sure that our disable can be undone without loss, and notes how long the instance stays. */
  private async inspect(entry: Entry): Promise<void> {
    const { claims, world } = this.pod;
    const { before, registration, inspectedAt = -Infinity } = entry;
    if (!before && world.clock.now() - inspectedAt < REINSPECT_MS) return;
    const standing = await this.limit(() => this.pod.inspect(registration));
    if (this.signal.aborted) return;
    if (before && standing.kind === 'withdrawn')
      await world.registry.keepMetadata(before, standing.instance, this.wasRestarted);
    // Spring's actuator goes offline by disabling. Without our marker, that would stick to the address.
    if (before && standing.kind === 'disabled' && this.wentOffline) await claims.disable(before);
    entry.before = undefined;
    entry.inspectedAt = world.clock.now();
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
