import type { LimitFunction } from 'p-limit';
import { messageOf } from '../../errors.ts';
import { registrationKey } from '../../model/names.ts';
import { WRITE_LAG_MS, type Batch, type Instance, type Registration } from '../../model/ports.ts';
import { inParallel } from '../../waiting.ts';
import { FRESH_MS } from '../app-watch.ts';
import type { Knowledge } from '../knowledge.ts';

/** Nacos 2 shows a change after 500 to 600 ms, so an earlier read-back is wasted. */
const FIRST_READ_BACK_MS = 450;
export const READ_BACK_MS = 40;
const REINSPECT_MS = 10_000;
/** How long the starter gets to deregister before a disable, which Nacos 2+ would store as an override. */
const SELF_WITHDRAWAL_MS = 3_000;

interface Entry {
  readonly registration: Registration;
  readonly acknowledgedBy: Set<string>;
  isHidden: boolean;
  /** As subscribers last saw it, until its disable has been checked. */
  before?: Instance;
  listedAt?: number;
  wroteAt?: number;
}

/** What a listing needs from its withdrawal. */
export interface Withdrawing {
  readonly signal: AbortSignal;
  readonly limit: LimitFunction;
  /** Until then, the app is given the chance to act on --offline-url. */
  writesFrom(): number;
  wentOffline(): boolean;
  disable(instance: Instance): Promise<boolean>;
  timed<T>(read: Promise<T>): Promise<T>;
  noteDoubt(why: string | undefined): void;
  noteReappearance(): void;
  noteVisibility(listing: Listing, isHidden: boolean): void;
}

/** The pod's registrations in one cluster of one service, on their way out of the subscribers' view. */
export class Listing {
  private readonly entries = new Map<string, Entry>();
  private wasLast = false;
  private inspectedAt = -Infinity;

  constructor(
    private readonly known: Knowledge,
    private readonly withdrawal: Withdrawing,
    readonly first: Registration,
  ) {
    this.add(first);
  }

  /** As of the moment at which it left: a replacement may come, and a sibling go, while it is still listed. */
  get isLast(): boolean {
    return this.wasLast;
  }

  get wasWritten(): boolean {
    return this.all.some(({ wroteAt }) => wroteAt !== undefined);
  }

  /** Whether each registration has been seen, listed or not. */
  get wasRead(): boolean {
    return this.all.every(({ isHidden, before }) => isHidden || before !== undefined);
  }

  add(registration: Registration): void {
    if (this.entries.has(registrationKey(registration))) return;
    this.entries.set(registrationKey(registration), {
      registration,
      acknowledgedBy: new Set(),
      isHidden: false,
    });
    this.withdrawal.noteVisibility(this, false);
  }

  /** Who has acknowledged its removal. Undefined if it is not in this listing. */
  acknowledgementsOf(registration: Registration): Set<string> | undefined {
    return this.entries.get(registrationKey(registration))?.acknowledgedBy;
  }

  voidAcknowledgements(): void {
    for (const { acknowledgedBy } of this.entries.values()) acknowledgedBy.clear();
  }

  /** One round of reading and writing. Returns the time to the next, or undefined if nothing is under way. */
  async check(): Promise<number | undefined> {
    const { world, restores } = this.known;
    const listed = await this.withdrawal.limit(() => this.look());
    if (listed.length > 0) return this.hide(listed);
    if (this.all.some(({ isHidden }) => !isHidden)) return READ_BACK_MS;
    await this.inspect();
    return world.clock.now() < restores.comebacksShowBy ? READ_BACK_MS : undefined;
  }

  private get all(): Entry[] {
    return [...this.entries.values()];
  }

  private batchOf(entries: readonly Entry[]): Batch {
    return [this.first, ...entries.slice(1).map(({ registration }) => registration)];
  }

  /** Returns the entries that are listed. */
  private async look(): Promise<Entry[]> {
    const { known, withdrawal, all } = this;
    if (withdrawal.signal.aborted) return [];
    const mayMissComeback = known.world.clock.now() < known.restores.comebacksShowBy;
    const wasHidden = all.every(({ isHidden }) => isHidden);
    const { listed, usable, doubt } = await withdrawal
      .timed(known.look(this.batchOf(all)))
      .catch((error: unknown) => {
        if (all.some(({ isHidden }) => isHidden))
          withdrawal.noteDoubt(`Nacos failed during the hold: ${messageOf(error)}`);
        throw error;
      });
    withdrawal.noteDoubt(doubt);
    const isLeaving = all.some(({ isHidden, listedAt }) => !isHidden && listedAt !== undefined);
    if (isLeaving || listed.some(Boolean)) this.wasLast = usable.length === 0;
    all.forEach((entry, index) => {
      const instance = listed[index];
      if (instance) this.noteListed(entry, instance);
      else entry.isHidden ||= !mayMissComeback;
    });
    const isHidden = this.all.every((entry) => entry.isHidden);
    if (isHidden !== wasHidden) withdrawal.noteVisibility(this, isHidden);
    return all.filter((_, index) => listed[index] !== undefined);
  }

  private noteListed(entry: Entry, instance: Instance): void {
    if (entry.isHidden) {
      Object.assign(entry, { isHidden: false, listedAt: undefined, wroteAt: undefined });
      this.withdrawal.noteReappearance();
    }
    entry.before = instance;
    entry.listedAt ??= this.known.world.clock.now();
  }

  private async hide(listed: readonly Entry[]): Promise<number> {
    const { withdrawal } = this;
    const { clock, app } = this.known.world;
    const report = app.report();
    const withdrawsItself =
      report?.withdraws && report.services.some(({ service }) => service === this.first.service);
    const isDue = ({ listedAt = 0, wroteAt = -Infinity }: Entry): boolean =>
      clock.now() >=
      Math.max(
        withdrawal.writesFrom(),
        wroteAt + WRITE_LAG_MS,
        withdrawsItself ? listedAt + SELF_WITHDRAWAL_MS : -Infinity,
      );
    const due = listed.filter(isDue);
    if (due.length === 0) return READ_BACK_MS;
    await inParallel(due, (entry) =>
      withdrawal.limit(async () => {
        // Whoever spoke before this write may have picked the instance up again.
        entry.acknowledgedBy.clear();
        if (entry.before && (await withdrawal.disable(entry.before))) entry.wroteAt = clock.now();
      }),
    );
    return FIRST_READ_BACK_MS;
  }

  /** Makes sure that our disables can be undone without loss, and notes how long the instances stay. */
  private async inspect(): Promise<void> {
    const { known, withdrawal, all } = this;
    const { clock, registry } = known.world;
    const isFresh = all.some(({ before }) => before);
    if (!isFresh && clock.now() - this.inspectedAt < REINSPECT_MS) return;
    const standings = await withdrawal.limit(() =>
      withdrawal.signal.aborted ? [] : withdrawal.timed(known.inspect(this.batchOf(all))),
    );
    // A restarted app's metadata differs for reasons of its own.
    const isSameApp = isFresh && !known.app.look(FRESH_MS).wasReplaced;
    await inParallel(all.entries(), async ([index, entry]) => {
      const [{ before }, standing] = [entry, standings[index]];
      if (before && isSameApp && !withdrawal.signal.aborted) {
        if (standing?.kind === 'withdrawn') await registry.keepMetadata(before, standing.instance);
        // Spring's actuator goes offline by disabling. Without our marker, that would stick to the address.
        if (standing?.kind === 'disabled' && withdrawal.wentOffline()) await withdrawal.disable(before);
      }
      entry.before = undefined;
    });
    this.inspectedAt = clock.now();
  }
}
