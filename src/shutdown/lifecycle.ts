import { messageOf } from '../errors.ts';
import { wasReplaced } from './aftercare.ts';
import { untilUnneeded } from './exit.ts';
import { expectedVerdict, forecast, type Forecast } from './forecast.ts';
import { idle } from './idle.ts';
import { Pod } from './pod.ts';
import type { Access, Acknowledgement, World } from '../model/ports.ts';
import { longestHoldMs } from './release.ts';
import { summarize, type Report } from '../sidecar/report.ts';
import { settle } from './settle.ts';
import { Shutdown } from './shutdown.ts';

const ROUTINE_PAUSE_MS = 1_000;

export const STATES = ['serving', 'withdrawing', 'holding', 'released'] as const;
type State = (typeof STATES)[number];

export interface Plan extends Forecast {
  readonly state: State;
}

export interface Status {
  readonly access: Access | undefined;
  readonly expectedHoldMs: number;
  readonly fits: boolean;
  readonly registrationCount: number;
}

/** The sidecar's life: it watches, and joins hooks and its own SIGTERM into one shutdown at a time. */
export class Lifecycle {
  private readonly pod: Pod;
  private watching = new AbortController();
  private shutdown?: Shutdown;
  private planning?: Promise<Forecast>;
  /** The latest confirmed withdrawal at the time of the release. */
  private releasedOn?: number;
  private isStopping = false;

  constructor(
    private readonly world: World,
    private readonly onReport: (report: Report) => void,
  ) {
    this.pod = new Pod(world);
  }

  start(): void {
    this.startWatching();
    void this.keepUpWithPeers();
  }

  get state(): State {
    if (!this.shutdown) return 'serving';
    if (this.shutdown.isReleased) return 'released';
    return this.shutdown.withdrawal.confirmedAt === undefined ? 'withdrawing' : 'holding';
  }

  get isReady(): boolean {
    return (
      this.world.policy.isCallerOnly || this.pod.inventory.hasEverRegistered || !this.pod.health.canDiscover
    );
  }

  get status(): Status {
    const expectedHoldMs = expectedVerdict(this.pod).releaseAt;
    return {
      access: this.world.policy.isCallerOnly ? 'ok' : this.pod.health.access,
      expectedHoldMs,
      fits: expectedHoldMs <= longestHoldMs(this.world.policy),
      registrationCount: this.pod.inventory.registrations.length,
    };
  }

  async hook(): Promise<Report> {
    const earlier = this.shutdown;
    const isSpent = earlier?.isReleased === true && !(await this.stillCovers(earlier));
    // Another hook may have begun the next shutdown meanwhile.
    const shutdown = this.shutdown && !(isSpent && this.shutdown === earlier) ? this.shutdown : this.begin();
    shutdown.noteHook();
    return shutdown.report;
  }

  acknowledge(source: string, acknowledgement: Acknowledgement): boolean {
    const { shutdown } = this;
    if (!shutdown || shutdown.isReleased || !shutdown.withdrawal.acknowledge(source, acknowledgement))
      return false;
    shutdown.wake();
    this.world.log.debug({ event: 'ack', caller: source, service: acknowledgement.service }, 'acknowledged');
    return true;
  }

  async plan(): Promise<Plan> {
    this.planning ??= forecast(this.pod).finally(() => (this.planning = undefined));
    const result = await this.planning;
    return { state: this.state, ...result };
  }

  /** The sidecar's own SIGTERM. Resolves when it should exit. */
  async terminate(): Promise<void> {
    this.isStopping = true;
    if (this.shutdown) this.shutdown.isSidecarStopping = true;
    else if ((await this.pod.inventory.appListeners()).size > 0 && !this.shutdown) this.begin();
    await untilUnneeded(this.pod, () => this.shutdown);
  }

  /** A repeated hook gets the same answer, unless the app or its standing has changed since. */
  private async stillCovers(shutdown: Shutdown): Promise<boolean> {
    const { clock, policy } = this.world;
    const isSameStop = clock.now() < shutdown.startedAt + policy.gracePeriodMs;
    const { outcome } = await shutdown.report;
    const isStillClean = outcome === 'clean' && shutdown.withdrawal.confirmedAt === this.releasedOn;
    const listeners = await this.pod.inventory.appListeners();
    return (outcome === 'clean' ? isStillClean : isSameStop) && !wasReplaced(shutdown.listeners, listeners);
  }

  private begin(): Shutdown {
    const { log } = this.world;
    this.watching.abort();
    this.shutdown?.cancel();
    const shutdown = new Shutdown(this.pod);
    shutdown.isSidecarStopping = this.isStopping;
    this.shutdown = shutdown;
    log.debug({}, 'shutdown started');
    void shutdown.report.then((report) => {
      this.releasedOn = shutdown.withdrawal.confirmedAt;
      log[report.outcome === 'clean' ? 'info' : 'warn']({ event: 'shutdown', ...report }, summarize(report));
      this.onReport(report);
    });
    void shutdown.over.finally(() => {
      if (this.shutdown !== shutdown) return;
      this.shutdown = undefined;
      this.startWatching();
    });
    return shutdown;
  }

  private startWatching(): void {
    if (this.world.policy.isCallerOnly) return;
    this.watching = new AbortController();
    const { signal } = this.watching;
    void this.forEver(() => settle(this.pod, signal).then(() => idle(this.pod, signal)), signal);
  }

  private keepUpWithPeers(): Promise<void> {
    const { traffic } = this.world;
    return this.forEver(async () => {
      if (this.shutdown && !this.shutdown.isReleased) return;
      await traffic.keepUp();
      await this.pod.declarations.keepUp(traffic.peers(this.pod.inventory.appPorts));
    });
  }

  /** A bug in a routine must not end it. */
  private async forEver(work: () => Promise<void>, signal?: AbortSignal): Promise<void> {
    const { clock, log } = this.world;
    while (!signal?.aborted) {
      await work().catch((error: unknown) => log.error({ error: messageOf(error) }, 'a routine failed'));
      await clock.sleep(ROUTINE_PAUSE_MS, signal);
    }
  }
}
