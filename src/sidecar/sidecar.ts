import { messageOf } from '../errors.ts';
import { overdueMs } from '../model/grace-period.ts';
import type { Acknowledgement, SiblingState, World } from '../model/ports.ts';
import { Bell, untilTick } from '../waiting.ts';
import { reasonToBeOut, type OutReason } from './admission.ts';
import { Knowledge } from './knowledge.ts';
import { NoteKeeper } from './note-keeper.ts';
import { untilUnneeded } from './released/exit.ts';
import { bringBack, type Ending } from './released/restore.ts';
import { shorten, summarize, toReport, type Report } from './report.ts';
import { idle } from './serving/idle.ts';
import { awaitRegistration } from './starting/await-registration.ts';
import { ReadyGate } from './starting/ready-gate.ts';
import { publicStateOf, shutdownOf, withdrawalOf, type PublicState, type State } from './state.ts';
import { holdCallers } from './stopping/hold.ts';
import { Shutdown, type Progress } from './stopping/shutdown.ts';
import { Withdrawal } from './stopping/withdrawal.ts';

const PAUSE_AFTER_BUG_MS = 1_000;
/** How often an unready pod asks whether its siblings still cover for it. */
const RECONSIDER_MS = 1_500;

/** The state machine. Each state has one routine, which is cancelled when the state is left. */
export class Sidecar {
  readonly known: Knowledge;
  /** Rings when `publicState` may have changed. */
  readonly changed: Bell;
  private readonly gate: ReadyGate;
  private readonly notes: NoteKeeper;
  private state: State = { name: 'starting', isAdmitted: false };
  private routine = new AbortController();
  private probing?: AbortController;
  private isOffline = false;
  private hasHadSigterm = false;

  constructor(
    private readonly world: World,
    private readonly onReport: (report: Report) => void,
  ) {
    this.known = new Knowledge(world, () => this.mayEnable);
    this.changed = new Bell(world.clock);
    this.gate = new ReadyGate(this.known);
    this.notes = new NoteKeeper(this.known);
  }

  start(): void {
    const { clock } = this.world;
    const { readiness } = this.known;
    const { progress, wasReady, wasAdmitted, isOffline } = this.notes.load();
    if (wasReady) this.gate.open();
    this.isOffline = isOffline;
    readiness.assume(wasAdmitted);
    if (progress) this.resumeShutdown(progress);
    else this.followApp();
    void this.repeat(
      () => this.keepUp(),
      () => untilTick(clock),
    );
    void this.repeat(
      () => this.reconsider(),
      () =>
        readiness.changed.waitAtMostFor(readiness.isReady ? untilTick(clock) : clock.sleep(RECONSIDER_MS)),
    );
  }

  get publicState(): PublicState {
    return publicStateOf(this.state);
  }

  /** Undefined if the pod may be ready. */
  get whyUnready(): string | undefined {
    return this.gate.whyClosed(this.publicState.admitted);
  }

  /** Joins the running shutdown, or begins one. Resolves at the release, and never rejects. */
  hook(): Promise<Report> {
    const { state } = this;
    const standing = state.name === 'released' ? state.shutdown.standingReport : undefined;
    const report = state.name === 'stopping' ? state.report : (standing ?? this.beginShutdown());
    shutdownOf(this.state)?.noteHook();
    this.saveNotes();
    return Promise.resolve(report);
  }

  /** The sidecar's own SIGTERM. Resolves when it should exit. */
  async terminate(): Promise<void> {
    this.hasHadSigterm = true;
    if (!shutdownOf(this.state) && this.known.app.look().listens !== 'no') void this.beginShutdown();
    shutdownOf(this.state)?.noteSigterm();
    this.saveNotes();
    await untilUnneeded(this.known, () => this.state);
    this.saveNotes();
  }

  /** Resolves when the callers have let go. Undefined if the pod is stopping, or was put back meanwhile. */
  async goOffline(): Promise<Report | undefined> {
    if (shutdownOf(this.state)) return undefined;
    this.isOffline = true;
    const withdrawal = this.leave('offline');
    const findings = await holdCallers(this.known, withdrawal, this.world.clock.now());
    return withdrawal.isCancelled ? undefined : shorten(toReport(findings));
  }

  /** False if the pod is stopping. An app that is not ready stays out for that reason. */
  goOnline(): boolean {
    if (shutdownOf(this.state)) return false;
    this.isOffline = false;
    if (this.publicState.reason !== 'offline') return true;
    if (this.known.readiness.isReady) this.admit();
    else this.leave('unready');
    return true;
  }

  acknowledge(source: string, acknowledgement: Acknowledgement): boolean {
    if (this.state.name === 'released' || !withdrawalOf(this.state)?.acknowledge(source, acknowledgement))
      return false;
    this.world.log.debug({ event: 'ack', caller: source, service: acknowledgement.service }, 'acknowledged');
    return true;
  }

  /** For a sibling that wants to leave Nacos, and must know who stays. */
  async asSibling(): Promise<SiblingState> {
    const isReady = !shutdownOf(this.state) && (await this.known.readiness.isReadyNow());
    const { admitted } = this.publicState;
    return { isAdmitted: admitted, isReady: isReady && admitted, stop: shutdownOf(this.state)?.stop };
  }

  /** A new app that replaces a released one is let in at once only if nothing says when it is ready. */
  private get mayEnable(): boolean {
    if (this.state.name === 'released') return !this.isOffline && !this.known.readiness.isChecked;
    return this.state.name !== 'stopping' && this.publicState.admitted;
  }

  private enter(state: State): void {
    const [before, earlier] = [this.publicState, withdrawalOf(this.state)];
    this.state = state;
    if (earlier !== withdrawalOf(state)) earlier?.cancel();
    if (shutdownOf(state)) {
      this.probing?.abort();
      this.probing = undefined;
    } else if (this.probing === undefined) {
      this.probing = new AbortController();
      void this.guarded(this.known.readiness.watch(this.probing.signal));
    }
    const { admitted, reason } = this.publicState;
    if (state.name === 'out' && reason !== before.reason)
      this.world.log.info({ event: 'out', reason }, `out of Nacos: ${reason}`);
    if (admitted && !before.admitted && this.known.readiness.isChecked)
      this.world.log.info(
        { event: 'admitted' },
        this.known.readiness.isReady
          ? 'admitted: the app is ready'
          : 'admitted: the app is not ready, but no other instance is',
      );
    this.saveNotes();
    this.changed.ring();
  }

  private nextRoutine(): AbortSignal {
    this.routine.abort();
    this.routine = new AbortController();
    return this.routine.signal;
  }

  private followApp(): void {
    if (this.isOffline) this.leave('offline');
    else this.follow({ name: 'starting', isAdmitted: this.known.readiness.isReady });
  }

  /** `starting` and `serving` hand over to each other until the pod leaves Nacos. */
  private follow(state: State & { name: 'starting' | 'serving' }): void {
    const { known, world } = this;
    const signal = this.nextRoutine();
    this.enter(state);
    if (world.policy.isCallerOnly) return;
    const routine =
      state.name === 'serving' ? idle(known, signal) : awaitRegistration(known, state.isAdmitted, signal);
    void this.guarded(routine).then(() => {
      if (signal.aborted) return;
      // A marker has shown that an earlier sidecar was stopping this very app.
      const startedAt = known.app.overdueAt - overdueMs(world.policy);
      if (known.app.isStopping) this.resumeShutdown({ startedAt, isReleased: true, wentOffline: false });
      else if (state.name === 'serving') this.follow({ name: 'starting', isAdmitted: true });
      else if (state.isAdmitted) this.follow({ name: 'serving' });
      else if (known.readiness.isReady) this.admit();
      else this.leave('starting');
    });
  }

  private admit(): void {
    if (withdrawalOf(this.state)) this.known.restores.expectComeback();
    this.follow({ name: 'starting', isAdmitted: true });
  }

  private leave(reason: OutReason): Withdrawal {
    this.nextRoutine();
    const withdrawal = this.state.name === 'out' ? this.state.withdrawal : this.newWithdrawal();
    withdrawal.begin();
    this.enter({ name: 'out', reason, withdrawal });
    return withdrawal;
  }

  private newWithdrawal(): Withdrawal {
    const { state, known } = this;
    const wasNeverIn = state.name === 'starting' && (!state.isAdmitted || !known.readiness.hasStarted);
    return new Withdrawal(known, wasNeverIn, () => this.changed.ring());
  }

  private async reconsider(): Promise<void> {
    const { state, known } = this;
    const { admitted, reason } = this.publicState;
    if (reason === 'stopping' || reason === 'offline') return;
    // An app that was let in before its starter first spoke has not been in Nacos yet.
    const isNew = admitted && !known.readiness.hasStarted && known.registrations.all.length === 0;
    const wanted = await reasonToBeOut(known, isNew ? 'starting' : reason);
    if (wanted === reason || this.state !== state) return;
    if (wanted === undefined) this.admit();
    else if (isNew) this.follow({ name: 'starting', isAdmitted: false });
    else this.leave(wanted);
  }

  private beginShutdown(): Promise<Report> {
    const { state, world } = this;
    const signal = this.nextRoutine();
    const withdrawal = state.name === 'out' ? state.withdrawal : this.newWithdrawal();
    const shutdown = new Shutdown(this.known, withdrawal, this.unfinished());
    const report = new Promise<Report>((resolve) => {
      const ending = shutdown.run(this.publicState.admitted, signal, (result) => {
        this.enter({ name: 'released', shutdown });
        world.log[result.outcome === 'clean' ? 'info' : 'warn'](
          { event: 'shutdown', ...result },
          summarize(result),
        );
        this.onReport(result);
        resolve(result);
      });
      void this.conclude(shutdown, ending, signal);
    });
    if (this.hasHadSigterm) shutdown.noteSigterm();
    this.enter({ name: 'stopping', shutdown, report });
    return report;
  }

  /** What a new shutdown takes over from the one before it. */
  private unfinished(): Progress | undefined {
    const { clock, policy } = this.world;
    const before = shutdownOf(this.state)?.progress;
    // A hook that was dropped by a restart, and is sent again, has no new grace period.
    if (before?.isReleased === false && clock.now() < before.startedAt + policy.gracePeriodMs) return before;
    if (!before?.wentOffline || this.known.app.look().wasReplaced) return undefined;
    return { startedAt: clock.now(), isReleased: false, wentOffline: true };
  }

  private resumeShutdown(progress: Progress): void {
    const signal = this.nextRoutine();
    const shutdown = new Shutdown(this.known, this.newWithdrawal(), progress);
    this.world.log.info({}, 'an earlier sidecar was stopping this app, so it stays out of Nacos');
    this.gate.open();
    this.enter({ name: 'released', shutdown });
    void this.conclude(shutdown, shutdown.resume(signal), signal);
  }

  private async conclude(shutdown: Shutdown, running: Promise<Ending>, signal: AbortSignal): Promise<void> {
    const ending = await this.guarded(running);
    if (signal.aborted) return;
    this.known.app.endStop();
    this.known.readiness.assume(false);
    this.followApp();
    if (ending === 'never-stopped') await bringBack(this.known, shutdown.progress.wentOffline);
  }

  private async keepUp(): Promise<void> {
    // A hold does its own counting.
    if (this.state.name !== 'stopping') await this.known.callers.keepUp();
    // Asking opens the gate, or logs why not, also where no probe asks.
    this.gate.whyClosed(this.publicState.admitted);
    this.known.logWarnings();
    this.saveNotes();
  }

  private saveNotes(): void {
    const { admitted } = this.publicState;
    this.notes.save(shutdownOf(this.state), {
      wasReady: this.gate.hasOpened,
      wasAdmitted: admitted,
      isOffline: this.isOffline,
    });
  }

  private async repeat(work: () => Promise<void>, pause: () => Promise<void>): Promise<void> {
    for (; ; await pause()) await this.guarded(work());
  }

  /** A bug in a routine must not end the sidecar, or make it spin. */
  private guarded<T>(work: Promise<T>): Promise<T | void> {
    return work.catch((error: unknown) => {
      this.world.log.error({ error: messageOf(error) }, 'a routine failed');
      return this.world.clock.sleep(PAUSE_AFTER_BUG_MS);
    });
  }
}
