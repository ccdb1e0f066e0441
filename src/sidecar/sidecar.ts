import { messageOf } from '../errors.ts';
import { longestHoldMs, overdueMs } from '../model/grace-period.ts';
import type { Access, Acknowledgement, PollerList, World } from '../model/ports.ts';
import { expectedVerdict, forecast, type Forecast } from './forecast.ts';
import { Knowledge } from './knowledge.ts';
import { NoteKeeper } from './note-keeper.ts';
import { untilUnneeded } from './released/exit.ts';
import { bringBack, type Ending } from './released/restore.ts';
import { summarize, type Report } from './report.ts';
import { idle } from './serving/idle.ts';
import { awaitRegistration } from './starting/await-registration.ts';
import { publicStateOf, type PublicState, type State } from './state.ts';
import { Shutdown, type Earlier } from './stopping/shutdown.ts';

const ROUTINE_PAUSE_MS = 1_000;

export interface Status {
  readonly access: Access | undefined;
  readonly expectedHoldMs: number;
  readonly fits: boolean;
  readonly registrationCount: number;
}

/** The state machine. Each state has one routine, which is cancelled when the state is left. */
export class Sidecar {
  private readonly known: Knowledge;
  private readonly notes: NoteKeeper;
  private state: State = { name: 'starting' };
  private routine = new AbortController();
  private forecasting?: Promise<Forecast>;
  private logged = new Set<string>();
  private hasHadSigterm = false;

  constructor(
    private readonly world: World,
    private readonly onReport: (report: Report) => void,
  ) {
    this.known = new Knowledge(world);
    this.notes = new NoteKeeper(this.known);
  }

  start(): void {
    const earlier = this.notes.load();
    if (earlier) this.resumeShutdown(earlier);
    else this.follow('starting');
    void this.keepUp();
  }

  get publicState(): PublicState {
    return publicStateOf(this.state);
  }

  get isReady(): boolean {
    const { registrations, access } = this.known;
    return this.world.policy.isCallerOnly || registrations.grewAt !== undefined || !access.canDiscover;
  }

  get status(): Status {
    const expectedHoldMs = expectedVerdict(this.known).releaseAt;
    return {
      access: this.world.policy.isCallerOnly ? 'ok' : this.known.access.status,
      expectedHoldMs,
      fits: expectedHoldMs <= longestHoldMs(this.world.policy),
      registrationCount: this.known.registrations.all.length,
    };
  }

  /** Joins the running shutdown, or begins one. Resolves at the release, and never rejects. */
  hook(): Promise<Report> {
    const { state } = this;
    const standing = state.name === 'released' ? state.shutdown.standingReport : undefined;
    const report = state.name === 'stopping' ? state.report : (standing ?? this.beginShutdown());
    this.shutdown?.noteHook();
    this.notes.save(this.shutdown);
    return Promise.resolve(report);
  }

  /** The sidecar's own SIGTERM. Resolves when it should exit. */
  async terminate(): Promise<void> {
    this.hasHadSigterm = true;
    if (!this.shutdown && this.known.app.look().listens !== 'no') void this.beginShutdown();
    this.shutdown?.noteSigterm();
    this.notes.save(this.shutdown);
    await untilUnneeded(this.known, () => this.state);
    this.notes.save(this.shutdown);
  }

  acknowledge(source: string, acknowledgement: Acknowledgement): boolean {
    if (this.state.name !== 'stopping' || !this.state.shutdown.acknowledge(source, acknowledgement))
      return false;
    this.world.log.debug({ event: 'ack', caller: source, service: acknowledgement.service }, 'acknowledged');
    return true;
  }

  async swapPollers(theirs: PollerList): Promise<PollerList | undefined> {
    const { callers, registrations } = this.known;
    if (registrations.of(theirs).length > 0) await callers.catchUp();
    return callers.siblings.answer(theirs);
  }

  async plan(): Promise<Forecast & { readonly state: PublicState }> {
    this.forecasting ??= forecast(this.known).finally(() => (this.forecasting = undefined));
    const result = await this.forecasting;
    return { state: this.publicState, ...result };
  }

  private get shutdown(): Shutdown | undefined {
    return 'shutdown' in this.state ? this.state.shutdown : undefined;
  }

  private enter(state: State): void {
    this.state = state;
    this.world.log.debug({ state: state.name }, `now ${state.name}`);
    this.notes.save(this.shutdown);
  }

  private nextRoutine(): AbortSignal {
    this.routine.abort();
    this.routine = new AbortController();
    return this.routine.signal;
  }

  /** `starting` and `serving` hand over to each other until a shutdown begins. */
  private follow(name: 'starting' | 'serving'): void {
    const { known } = this;
    const signal = this.nextRoutine();
    this.enter({ name });
    if (this.world.policy.isCallerOnly) return;
    void this.guarded(name === 'starting' ? awaitRegistration(known, signal) : idle(known, signal)).then(
      () => {
        if (signal.aborted) return;
        // A marker has shown that an earlier sidecar was stopping this very app.
        if (known.app.isStopping)
          this.resumeShutdown({
            startedAt: known.app.overdueAt - overdueMs(this.world.policy),
            isReleased: true,
            wentOffline: false,
          });
        else this.follow(name === 'starting' ? 'serving' : 'starting');
      },
    );
  }

  private beginShutdown(): Promise<Report> {
    const { log, clock, policy } = this.world;
    // A hook that was dropped by a restart, and is sent again, has no new grace period.
    const before = this.shutdown?.progress;
    const isRepeat = before?.isReleased === false && clock.now() < before.startedAt + policy.gracePeriodMs;
    const wentOffline = before?.wentOffline === true && !this.known.app.look().wasReplaced;
    const earlier = isRepeat
      ? before
      : wentOffline
        ? { startedAt: clock.now(), isReleased: false, wentOffline }
        : undefined;
    const signal = this.nextRoutine();
    const shutdown = new Shutdown(this.known, signal, earlier);
    const report = new Promise<Report>((resolve) => {
      const ending = shutdown.run((result) => {
        this.enter({ name: 'released', shutdown });
        log[result.outcome === 'clean' ? 'info' : 'warn'](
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

  private resumeShutdown(earlier: Earlier): void {
    const signal = this.nextRoutine();
    const shutdown = new Shutdown(this.known, signal, earlier);
    this.world.log.info({}, 'an earlier sidecar was stopping this app, so it stays out of Nacos');
    this.enter({ name: 'released', shutdown });
    void this.conclude(shutdown, shutdown.resume(), signal);
  }

  private async conclude(shutdown: Shutdown, running: Promise<Ending>, signal: AbortSignal): Promise<void> {
    const ending = await this.guarded(running);
    if (signal.aborted) return;
    this.known.app.endStop();
    this.follow('starting');
    if (ending === 'never-stopped') await bringBack(this.known, shutdown.progress.wentOffline);
  }

  private async keepUp(): Promise<void> {
    const { clock, log } = this.world;
    for (; ; await clock.sleep(ROUTINE_PAUSE_MS)) {
      // A hold does its own counting.
      if (this.state.name !== 'stopping') await this.guarded(this.known.callers.keepUp());
      this.notes.save(this.shutdown);
      const { warnings } = this.known;
      for (const warning of warnings) if (!this.logged.has(warning)) log.warn({}, warning);
      this.logged = new Set(warnings);
    }
  }

  /** A bug in a routine must not end the sidecar, or make it spin. */
  private guarded<T>(work: Promise<T>): Promise<T | void> {
    return work.catch((error: unknown) => {
      this.world.log.error({ error: messageOf(error) }, 'a routine failed');
      return this.world.clock.sleep(ROUTINE_PAUSE_MS);
    });
  }
}
