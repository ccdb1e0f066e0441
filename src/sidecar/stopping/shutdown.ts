import { messageOf } from '../../errors.ts';
import { budgetMs, overdueMs } from '../../model/grace-period.ts';
import type { SiblingState } from '../../model/ports.ts';
import { Bell, within } from '../../waiting.ts';
import { FRESH_MS } from '../app-watch.ts';
import type { Knowledge } from '../knowledge.ts';
import { restore, type Ending } from '../released/restore.ts';
import { shorten, toReport, type Findings, type Report } from '../report.ts';
import { holdCallers } from './hold.ts';
import { ReplacementWait } from './replacement.ts';
import type { Intent, Withdrawal } from './withdrawal.ts';

/** A classic sidecar's SIGTERM may come this much before the app's hook. */
const HOOK_PATIENCE_MS = 1_000;
/** An app that does not answer its drain call has still had it. */
const DRAIN_PATIENCE_MS = 5_000;
const SIGNAL_MARGIN_MS = 100;

/** How far a shutdown has come. A restarted sidecar, or a repeated hook, carries on from it. */
export interface Progress {
  readonly startedAt: number;
  readonly isReleased: boolean;
  readonly wentOffline: boolean;
}

/** One shutdown: withdraw, hold, signal, restore. */
export class Shutdown implements Intent {
  private readonly startedAt: number;
  private readonly hooked: Bell;
  private readonly replacement: ReplacementWait;
  private hookAt?: number;
  private isRunning = false;
  private isSidecarStopping = false;
  /** What was reported, and on which confirmation of the withdrawal. */
  private release?: { readonly report: Report; readonly confirmedAt?: number };

  /** The withdrawal is under way already if the pod was out of Nacos. */
  constructor(
    private readonly known: Knowledge,
    readonly withdrawal: Withdrawal,
    private readonly earlier?: Progress,
  ) {
    const { clock } = known.world;
    this.startedAt = clock.now();
    this.hookAt = earlier?.startedAt;
    this.hooked = new Bell(clock);
    this.replacement = new ReplacementWait(known);
  }

  async run(isAdmitted: boolean, signal: AbortSignal, onRelease: (report: Report) => void): Promise<Ending> {
    const { known, withdrawal, startedAt } = this;
    known.app.beginStop(startedAt + overdueMs(known.world.policy));
    this.isRunning = true;

    await this.replacement.run(startedAt, isAdmitted);
    withdrawal.begin(this, this.asksAppToLeave());
    const held = await holdCallers(known, withdrawal, startedAt, this.progress.startedAt);
    const signalled = await this.signalApp(held);

    this.isRunning = false;
    const report = shorten(toReport({ ...signalled, waitedMs: this.replacement.waitedMs }));
    this.release = { report, confirmedAt: withdrawal.confirmedAt };
    onRelease(report);
    return restore(known, this, signal);
  }

  /** For a sidecar that starts while its app is being stopped. The hook that it missed has been dropped. */
  resume(signal: AbortSignal): Promise<Ending> {
    this.withdrawal.begin(this);
    return restore(this.known, this, signal);
  }

  get stop(): SiblingState['stop'] {
    return this.withdrawal.hasBegun ? 'leaving' : this.replacement.stop;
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

  get progress(): Progress {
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
    return this.isRunning || !this.known.app.look(FRESH_MS).hasSuccessor;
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

  private async signalApp(held: Findings): Promise<Findings> {
    const { clock, policy, app } = this.known.world;
    const heldAt = clock.now();
    const leftMs = this.progress.startedAt + budgetMs(policy) - SIGNAL_MARGIN_MS - heldAt;
    this.known.app.look().adoptNewPorts();
    if (!app.drain) return held;
    const warning = this.known.app.wasReplaced
      ? 'the app was restarted during the hold, so it was not signalled'
      : await within(
          clock,
          Math.min(leftMs, DRAIN_PATIENCE_MS),
          app.drain().then(() => undefined, messageOf),
        );
    return {
      ...held,
      phases: { ...held.phases, signalMs: clock.now() - heldAt },
      warnings: [...held.warnings, ...(warning === undefined ? [] : [warning])],
    };
  }

  /** An app that has deregistered itself leaves no marker for the next sidecar, so it must be going to stop. */
  private async asksAppToLeave(): Promise<boolean> {
    if (!this.known.world.app.goOffline) return false;
    if (!this.stopsApp) await this.hooked.wait(HOOK_PATIENCE_MS);
    return this.stopsApp;
  }
}
