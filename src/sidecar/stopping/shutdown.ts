import { messageOf } from '../../errors.ts';
import { budgetMs, longestHoldMs, overdueMs } from '../../model/grace-period.ts';
import type { Acknowledgement } from '../../model/ports.ts';
import { Bell, within } from '../../waiting.ts';
import { FRESH_MS } from '../app-watch.ts';
import type { CallerHold } from '../callers/release.ts';
import type { Knowledge } from '../knowledge.ts';
import { restore, type Ending } from '../released/restore.ts';
import { shorten, toReport, type Findings, type Report } from '../report.ts';
import { Holding, NOTHING_REGISTERED } from './holding.ts';
import { Withdrawal, type Intent } from './withdrawal.ts';

/** A classic sidecar's SIGTERM may come this much before the app's hook. */
const HOOK_PATIENCE_MS = 1_000;
/** An app that does not answer its drain call has still had it. */
const DRAIN_PATIENCE_MS = 5_000;
const SIGNAL_MARGIN_MS = 100;

/** What an earlier sidecar of this pod had done when it was killed. */
export interface Earlier {
  readonly startedAt: number;
  readonly isReleased: boolean;
  readonly wentOffline: boolean;
}

type Held = Pick<Findings, 'outcome' | 'holds'> & { readonly withdrawnAt: number; readonly heldAt: number };

/** One shutdown: withdraw, hold, signal, restore. */
export class Shutdown implements Intent {
  readonly startedAt: number;
  private readonly withdrawal: Withdrawal;
  private readonly warnings: string[] = [];
  private readonly bell: Bell;
  private readonly hooked: Bell;
  private hookAt?: number;
  private isHolding = false;
  private isSidecarStopping = false;
  /** What was reported, and on which confirmation of the withdrawal. */
  private release?: { readonly report: Report; readonly confirmedAt?: number };

  constructor(
    private readonly known: Knowledge,
    private readonly signal: AbortSignal,
    private readonly earlier?: Earlier,
  ) {
    const { clock } = known.world;
    this.startedAt = clock.now();
    this.hookAt = earlier?.startedAt;
    this.bell = new Bell(clock);
    this.hooked = new Bell(clock);
    this.withdrawal = new Withdrawal(known, this, signal, this.bell);
  }

  async run(onRelease: (report: Report) => void): Promise<Ending> {
    const { app, world } = this.known;
    app.beginStop(this.startedAt + overdueMs(world.policy));

    this.withdraw(this.asksAppToLeave());
    const held = await this.hold();
    await this.signalApp();
    this.release = { report: this.reportOn(held), confirmedAt: this.withdrawal.confirmedAt };
    onRelease(this.release.report);
    return restore(this.known, this, this.signal);
  }

  /** For a sidecar that starts while its app is being stopped. The hook that it missed has been dropped. */
  resume(): Promise<Ending> {
    this.withdraw(Promise.resolve(false));
    return restore(this.known, this, this.signal);
  }

  get isConfirmed(): boolean {
    return this.withdrawal.confirmedAt !== undefined;
  }

  get lastHookAt(): number | undefined {
    return this.hookAt;
  }

  get isLeaving(): boolean {
    return this.isSidecarStopping;
  }

  /** Without a hook or a signal, nothing follows from the release. */
  get stopsApp(): boolean {
    return this.hookAt !== undefined || this.known.world.app.drain !== undefined;
  }

  /** What the next sidecar, or the next hook, carries on from. */
  get progress(): Earlier {
    return {
      startedAt: this.earlier?.startedAt ?? this.startedAt,
      isReleased: this.release !== undefined || this.earlier?.isReleased === true,
      wentOffline: this.withdrawal.wentOffline || this.earlier?.wentOffline === true,
    };
  }

  /** The report, unless the app or its standing has changed since. */
  get standingReport(): Report | undefined {
    const { app, world } = this.known;
    if (this.release === undefined || app.look().wasReplaced) return undefined;
    const { report, confirmedAt } = this.release;
    const stands =
      report.outcome === 'clean'
        ? this.withdrawal.confirmedAt === confirmedAt
        : world.clock.now() < this.startedAt + world.policy.gracePeriodMs;
    return stands ? report : undefined;
  }

  mayWrite(): boolean {
    return this.isHolding || !this.known.app.look(FRESH_MS).hasSuccessor;
  }

  noteHook(): void {
    const { app, world } = this.known;
    this.hookAt = world.clock.now();
    const until = this.hookAt + overdueMs(world.policy);
    // A hook is for the app that is there now, also if that has replaced another in mid-hold.
    if (app.look(FRESH_MS).wasReplaced || app.isSameApp === 'no') app.beginStop(until);
    else app.prolongStop(until);
    this.hooked.ring();
  }

  noteSigterm(): void {
    const { app, world } = this.known;
    this.isSidecarStopping = true;
    app.prolongStop(world.clock.now() + world.policy.gracePeriodMs);
  }

  acknowledge(source: string, acknowledgement: Acknowledgement): boolean {
    const counts = this.withdrawal.acknowledge(source, acknowledgement);
    if (counts) this.bell.ring();
    return counts;
  }

  /** Goes on until the shutdown is over. */
  private withdraw(asksApp: Promise<boolean>): void {
    this.withdrawal.keep(asksApp).catch(this.warn);
  }

  private async hold(): Promise<Held> {
    const { clock, policy } = this.known.world;
    const holding = new Holding(this.known, this.withdrawal, this.startedAt, this.bell);
    const waiting = new AbortController();
    this.isHolding = true;
    // After a bug, the whole budget is the only wait that is sure to be long enough.
    const held = holding.wait(waiting.signal).then(
      () => true,
      (error: unknown) => new Promise<never>(() => this.warn(error)),
    );
    const hasLetGo = await within(clock, this.progress.startedAt + longestHoldMs(policy) - clock.now(), held);
    waiting.abort();
    this.isHolding = false;

    const { confirmedAt } = this.withdrawal;
    if (confirmedAt !== undefined && holding.findsNothing) this.warnings.push(NOTHING_REGISTERED);
    const isConfirmed = confirmedAt !== undefined && !holding.findsNothing;
    return {
      outcome: !isConfirmed ? 'unconfirmed' : hasLetGo ? 'clean' : 'deadline',
      holds: this.holdsOf(holding),
      withdrawnAt: confirmedAt ?? clock.now(),
      heldAt: clock.now(),
    };
  }

  private async signalApp(): Promise<void> {
    const { clock, policy, app } = this.known.world;
    this.known.app.look().adoptNewPorts();
    if (!app.drain) return;
    if (this.known.app.wasReplaced) {
      this.warn('the app was restarted during the hold, so it was not signalled');
      return;
    }
    const leftMs = this.progress.startedAt + budgetMs(policy) - SIGNAL_MARGIN_MS - clock.now();
    await within(clock, Math.min(leftMs, DRAIN_PATIENCE_MS), app.drain().catch(this.warn));
  }

  /** An app that has deregistered itself leaves no marker for the next sidecar, so it must be going to stop. */
  private async asksAppToLeave(): Promise<boolean> {
    if (!this.known.world.app.goOffline) return false;
    if (!this.stopsApp) await this.hooked.wait(HOOK_PATIENCE_MS);
    return this.stopsApp;
  }

  private reportOn({ outcome, holds, withdrawnAt, heldAt }: Held): Report {
    const { world, registrations } = this.known;
    return shorten(
      toReport({
        outcome,
        phases: {
          withdrawMs: withdrawnAt - this.startedAt,
          holdMs: heldAt - withdrawnAt,
          signalMs: world.clock.now() - heldAt,
        },
        registrationCount: registrations.all.length,
        holds,
        lastInstances: this.withdrawal.lastInstances,
        warnings: [...this.withdrawal.warnings, ...this.warnings],
      }),
    );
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
