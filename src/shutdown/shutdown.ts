import { messageOf } from '../errors.ts';
import { restoreAfter, wasReplaced } from './aftercare.ts';
import { Holding } from './holding.ts';
import type { Pod } from './pod.ts';
import type { Listeners } from '../model/ports.ts';
import { budgetMs, longestHoldMs, type CallerHold } from './release.ts';
import { shorten, toReport, type Report } from '../sidecar/report.ts';
import { Bell, within } from '../waiting.ts';
import { Withdrawal } from './withdrawal.ts';

/** A classic sidecar's SIGTERM may come this much before the app's hook. */
const HOOK_PATIENCE_MS = 1_000;
/** An app that does not answer its drain call has still had it. */
const DRAIN_PATIENCE_MS = 5_000;
const SIGNAL_MARGIN_MS = 100;

/** One shutdown: withdraw, hold, signal, restore. */
export class Shutdown {
  readonly startedAt: number;
  readonly withdrawal: Withdrawal;
  /** Resolves at the release, and never rejects. */
  readonly report: Promise<Report>;
  /** Resolves when the app has gone or is back, and what could be restored is. */
  readonly over: Promise<void>;
  lastHookAt?: number;
  isReleased = false;
  isSidecarStopping = false;
  /** The app that is being stopped. */
  listeners: Listeners = new Map();

  private readonly cancellation = new AbortController();
  private readonly warnings: string[] = [];
  private readonly bell: Bell;
  private readonly hooked: Bell;
  /** The latest reading of the app's listeners. Each waits for the one before. */
  private noting?: Promise<boolean>;

  constructor(private readonly pod: Pod) {
    const { clock } = pod.world;
    this.startedAt = clock.now();
    this.bell = new Bell(clock);
    this.hooked = new Bell(clock);
    this.withdrawal = new Withdrawal(
      pod,
      this.cancellation.signal,
      () => this.bell.ring(),
      () => this.wasRestarted(),
    );
    this.report = this.run();
    this.over = this.report
      .then(() => this.noting)
      .then(() => restoreAfter(pod, this, this.cancellation.signal))
      .finally(() => this.cancel());
  }

  private async run(): Promise<Report> {
    const { clock, policy } = this.pod.world;
    const holding = new Holding(this.pod, this.withdrawal, this.startedAt, this.bell);
    this.noting = this.noteListeners();
    void this.noting.then(() => (holding.appListens = this.listeners.size > 0));

    this.withdrawal.keep(this.asksAppToLeave()).catch(this.warn);

    const waiting = new AbortController();
    // After a bug, the whole budget is the only wait that is sure to be long enough.
    const held = holding.wait(waiting.signal).then(
      () => true,
      (error: unknown) => new Promise<never>(() => this.warn(error)),
    );
    const hasLetGo = await within(clock, longestHoldMs(policy), held);
    waiting.abort();
    const { confirmedAt } = this.withdrawal;
    const holds = this.holdsOf(holding);
    const heldAt = clock.now();

    await this.signal();

    this.isReleased = true;
    const withdrawnAt = confirmedAt ?? heldAt;
    return shorten(
      toReport({
        outcome: confirmedAt === undefined ? 'unconfirmed' : hasLetGo ? 'clean' : 'deadline',
        phases: {
          withdrawMs: withdrawnAt - this.startedAt,
          holdMs: heldAt - withdrawnAt,
          signalMs: clock.now() - heldAt,
        },
        registrationCount: this.pod.inventory.registrations.length,
        holds,
        lastInstances: this.withdrawal.lastInstances,
        warnings: [...this.withdrawal.warnings, ...this.warnings],
      }),
    );
  }

  /** Whether the release leads to the app's end. Without a hook or a signal, nothing follows from it. */
  get stopsApp(): boolean {
    return this.lastHookAt !== undefined || this.pod.world.app.drain !== undefined;
  }

  noteHook(): void {
    this.lastHookAt = this.pod.world.clock.now();
    this.hooked.ring();
  }

  wake(): void {
    this.bell.ring();
  }

  cancel(): void {
    this.cancellation.abort();
  }

  /** An app that has deregistered itself leaves no marker for the next sidecar, so it must be going to stop. */
  private async asksAppToLeave(): Promise<boolean> {
    if (!this.pod.world.app.goOffline) return false;
    if (!this.stopsApp) await this.hooked.wait(HOOK_PATIENCE_MS);
    return this.stopsApp;
  }

  private async signal(): Promise<void> {
    const { clock, policy, app } = this.pod.world;
    const leftMs = (): number => this.startedAt + budgetMs(policy) - SIGNAL_MARGIN_MS - clock.now();
    this.noting = this.noteListeners();
    if (!app.drain) return;
    if (await within(clock, leftMs(), this.noting)) {
      this.warn('the app was restarted during the hold, so it was not signalled');
      return;
    }
    await within(clock, Math.min(leftMs(), DRAIN_PATIENCE_MS), app.drain().catch(this.warn));
  }

  /** An app that is still starting may open ports during the hold. True if it has been replaced instead. */
  private async noteListeners(): Promise<boolean> {
    await this.noting;
    const now = await this.pod.inventory.appListeners().catch(this.warn);
    if (now && wasReplaced(this.listeners, now)) return true;
    this.listeners = new Map([...this.listeners, ...(now ?? [])]);
    return false;
  }

  private async wasRestarted(): Promise<boolean> {
    await this.noting;
    return wasReplaced(this.listeners, await this.pod.inventory.appListeners());
  }

  private holdsOf(holding: Holding): readonly CallerHold[] {
    try {
      return holding.verdict().holds;
    } catch (error) {
      this.warn(error);
      return [];
    }
  }

  private readonly warn = (error: unknown): undefined => void this.warnings.push(messageOf(error));
}
