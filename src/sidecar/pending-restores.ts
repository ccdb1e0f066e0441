import { identify, registrationKey, toBatches } from '../model/names.ts';
import {
  WRITE_LAG_MS,
  type Instance,
  type Mark,
  type Registration,
  type Standing,
  type World,
} from '../model/ports.ts';
import { inParallel } from '../waiting.ts';
import { FRESH_MS, type AppWatch } from './app-watch.ts';
import { isOwnLeftover } from './leftovers.ts';
import type { Registrations } from './registrations.ts';

/** Nacos deletes a disable 60 s after its instance left. A write after that would stay for ever. */
const FREE_WITHIN_MS = 55_000;
/** How long registrations are read again after a sign that more disables may turn up. */
const WARY_MS = 60_000;

interface Pending {
  instance: Instance;
  /** Set if another sidecar made the disable. */
  readonly inherited?: { readonly mark: Mark; readonly foundAt: number };
  /** A socket of the app that was disabled. */
  readonly socket?: string;
  /** When it was last seen registered. */
  presentAt: number;
  disabledAt?: number;
  enabledAt?: number;
  /** It is taken for another app's, and left alone. */
  isForeign?: boolean;
}

/** The disables that a sidecar made and that this one has yet to undo. */
export class PendingRestores {
  private readonly pending = new Map<string, Pending>();
  private waryUntil: number;
  private mayLandLate = false;
  private comebacksUnderWay = 0;
  private comebackEndedAt = -Infinity;

  constructor(
    private readonly world: World,
    private readonly registrations: Registrations,
    private readonly app: AppWatch,
    private readonly mayEnable: () => boolean,
  ) {
    // An earlier sidecar of this app may have been killed just after a write.
    this.waryUntil = app.listens === 'no' ? -Infinity : world.clock.now() + 2 * WRITE_LAG_MS;
  }

  get instances(): Instance[] {
    return this.own.map(({ instance }) => instance);
  }

  /** More disables may turn up: one was inherited, given up, or may yet land. */
  get isWary(): boolean {
    return this.world.clock.now() < this.waryUntil;
  }

  /** Until then a read may miss an instance that this sidecar is bringing back. */
  get comebacksShowBy(): number {
    return this.comebacksUnderWay > 0 ? Infinity : this.comebackEndedAt + WRITE_LAG_MS;
  }

  get warnings(): string[] {
    return [...this.pending.values()]
      .filter(({ isForeign }) => isForeign)
      .map(
        ({ instance, inherited }) =>
          `${instance.service} stays disabled at this address, since pod ${inherited?.mark.by} left it there: ` +
          'delete it in Nacos, or name it in --service if it is this app',
      );
  }

  has(registration: Registration): boolean {
    return this.pending.has(registrationKey(registration));
  }

  /** For an app that has been told to register again. */
  expectComeback(): void {
    if (this.world.app.report()?.withdraws) this.comebackEndedAt = this.world.clock.now();
  }

  /** Runs a call that puts an instance back. */
  async comeBack(work: () => Promise<void>): Promise<void> {
    this.comebacksUnderWay++;
    await work().finally(() => {
      this.comebacksUnderWay--;
      this.comebackEndedAt = this.world.clock.now();
    });
  }

  /** It is pending also when the write fails, which may have landed all the same. */
  async disable(instance: Instance, stops: boolean): Promise<void> {
    const { clock, registry } = this.world;
    const startedAt = clock.now();
    const [socket] = this.app.socketsBehind(instance);
    const pending: Pending = { instance, socket, presentAt: startedAt, disabledAt: Infinity };
    this.pending.set(registrationKey(instance), pending);
    await registry
      .disable(instance, { socket, stops, services: this.sharingPortWith(instance).length })
      .finally(() => {
        pending.disabledAt = clock.now();
        // A slow write may still sit in a node that hangs, and land after the restore.
        this.mayLandLate ||= pending.disabledAt - startedAt > WRITE_LAG_MS;
      });
  }

  note(registration: Registration, standing: Standing): void {
    if (standing.kind === 'absent') {
      this.registrations.noteUnmarked(registration, false);
      return;
    }
    const { instance } = standing;
    const now = this.world.clock.now();
    const pending = this.pending.get(registrationKey(registration));
    this.registrations.note(instance);
    if (standing.kind !== 'withdrawn') {
      this.registrations.noteUnmarked(registration, true);
      if (now - (pending?.disabledAt ?? -Infinity) > WRITE_LAG_MS) this.end(registration);
    } else if (pending) {
      Object.assign(pending, { instance, presentAt: now });
    } else {
      this.inherit(instance, standing.mark);
    }
  }

  /** One round of undoing. It is done only when a read-back shows that, or the instance has left. */
  async restore(signal: AbortSignal, freesUnknown = false): Promise<void> {
    const { registry, log } = this.world;
    const isDue = (instance: Instance): boolean =>
      ['nothing', 'live', ...(freesUnknown ? ['unknown'] : [])].includes(this.app.behind(instance));
    const enabled: Registration[] = [];
    const freed: Registration[] = [];
    const undo = async (registration: Registration, standing: Standing | undefined): Promise<void> => {
      const pending = this.pending.get(registrationKey(registration));
      if (signal.aborted || !pending || !standing) return;
      this.note(registration, standing);
      if (standing.kind === 'absent' && (await this.free(pending))) freed.push(registration);
      if (standing.kind === 'withdrawn' && (await this.enable(pending))) enabled.push(registration);
    };
    await inParallel(toBatches(this.instances.filter(isDue).map(identify)), async (batch) => {
      if (signal.aborted) return;
      const standings = await registry.inspect(batch);
      await inParallel(batch.entries(), ([index, registration]) => undo(registration, standings[index]));
    }).finally(() => {
      const logRestored = (registrations: Registration[], why: string): void => {
        if (registrations.length > 0)
          log.info({ event: 'restored', reason: why, registrations }, `restored: ${why}`);
      };
      logRestored(enabled, 'the app listens on its port');
      logRestored(freed, 'the instance has left, so its address is free for the next one');
    });
  }

  private get own(): Pending[] {
    return [...this.pending.values()].filter(({ isForeign }) => !isForeign);
  }

  private sharingPortWith(registration: Registration): readonly Registration[] {
    return this.registrations.leadingTo(this.registrations.localPorts(registration)[0] ?? 0);
  }

  private inherit(instance: Instance, mark: Mark): void {
    const { clock, policy } = this.world;
    const now = clock.now();
    const inherited = { mark, foundAt: now };
    this.pending.set(registrationKey(instance), { instance, inherited, socket: mark.socket, presentAt: now });
    this.waryUntil = now + WARY_MS;

    // This sidecar may have been restarted, without its notes, while that app drains.
    const leftMs = mark.until - clock.epoch();
    if (leftMs <= 0 || mark.stops === false || this.app.isStopping) return;
    const sockets = this.app.look().socketsBehind(instance);
    const mayBeSameApp =
      mark.stops === undefined
        ? mark.by === policy.podName && this.app.predatesSidecar(sockets)
        : sockets.some((socket) => socket === mark.socket);
    if (mayBeSameApp) this.app.beginStop(now + leftMs);
  }

  private async enable(pending: Pending): Promise<boolean> {
    const { clock, registry } = this.world;
    const { instance, socket } = pending;
    if (!this.mayEnable() || this.app.look(FRESH_MS).behind(instance) !== 'live') return false;
    if (clock.now() - (pending.enabledAt ?? -Infinity) < WRITE_LAG_MS) return false;
    const isSameApp = this.app.socketsBehind(instance).some((each) => each === socket);
    if (!isSameApp && !this.belongsToApp(pending)) return false;
    await this.comeBack(() => registry.enable(instance, isSameApp));
    pending.enabledAt = clock.now();
    return true;
  }

  private belongsToApp(pending: Pending): boolean {
    const { instance, inherited } = pending;
    if (inherited === undefined || this.registrations.isWitnessed(instance)) return true;
    const { clock, policy } = this.world;
    const sharing = this.sharingPortWith(instance);
    const answer = isOwnLeftover(policy, {
      instance,
      mark: inherited.mark,
      registeredForMs: clock.now() - inherited.foundAt,
      listeningForMs: clock.now() - this.app.since,
      hasNewNeighbour:
        sharing.length > (inherited.mark.services ?? sharing.filter((each) => this.has(each)).length),
    });
    pending.isForeign = answer === 'no';
    return answer === 'yes';
  }

  private async free(pending: Pending): Promise<boolean> {
    const { clock, registry } = this.world;
    const isInTime = clock.now() - pending.presentAt < FREE_WITHIN_MS;
    const writes = registry.remembersDisables && isInTime;
    if (writes) await registry.free(pending.instance);
    this.end(pending.instance, !isInTime);
    return writes;
  }

  private end(registration: Registration, isGivenUp = false): void {
    if (!this.pending.delete(registrationKey(registration))) return;
    if (isGivenUp || this.mayLandLate) this.waryUntil = this.world.clock.now() + WARY_MS;
    this.mayLandLate &&= this.pending.size > 0;
  }
}
