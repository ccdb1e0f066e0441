import type { Probing, World } from '../model/ports.ts';
import { Bell, untilTick, untilTickMs } from '../waiting.ts';
import { isDubboInterface } from './metadata.ts';

const UNSURE_GAP_MS = 600;
const MIN_GAP_MS = 1_000;
const REPORT_GAP_MS = 250;
const FRESH_MS = 400;
/** Dubbo's QoS and MSE's agent answer on these, and pass only once the app has registered. */
const REGISTRATION_PORTS = [22_222, 54_199, 55_199];

/** Whether the app is ready, by its readiness probe and by Spring's own word. */
export class Readiness {
  readonly changed: Bell;
  private passes = false;
  private latest = { isPass: false, at: -Infinity };
  /** The probes in a row that contradict `passes`, and when the last one before them was sent. */
  private streak = { count: 0, after: -Infinity };
  private probing?: Promise<void>;
  private waitsForRegistration = false;

  constructor(private readonly world: World) {
    this.changed = new Bell(world.clock);
  }

  get isReady(): boolean {
    return this.hasStarted && (this.passes || this.probe === undefined);
  }

  /** By Spring's word, runners included. True if the app says nothing. */
  get hasStarted(): boolean {
    return this.world.app.report()?.isReady !== false;
  }

  /** Whether anything but the app's own registration says that it is ready. */
  get isChecked(): boolean {
    return this.probe !== undefined || this.world.app.report()?.isReady !== undefined;
  }

  /** For a new app, or for the one that an earlier sidecar left. */
  assume(passes: boolean): void {
    this.passes = passes;
    this.streak = { count: 0, after: this.world.clock.now() };
  }

  /** Stricter than `isReady`: a sibling must not rely on a pod that has just begun to fail. */
  async isReadyNow(): Promise<boolean> {
    if (this.probe === undefined) return this.isReady;
    if (this.world.clock.now() - this.latest.at > FRESH_MS) await this.probeOnce(this.probe);
    return this.isReady && this.latest.isPass;
  }

  /** Out of turn. */
  async probeNow(): Promise<void> {
    if (this.probe && this.hasStarted) await this.probeOnce(this.probe);
  }

  async watch(signal: AbortSignal): Promise<void> {
    const { clock } = this.world;
    let wasReady = this.isReady;
    while (!signal.aborted) {
      const { probe, hasStarted } = this;
      const dueAt = probe && hasStarted ? this.latest.at + this.gapMs(probe) : Infinity;
      if (probe && clock.now() >= dueAt) await this.probeOnce(probe);
      if (this.isReady !== wasReady) this.changed.ring();
      wasReady = this.isReady;
      const dueInMs = dueAt - clock.now();
      if (wasReady && dueInMs >= untilTickMs(clock)) await untilTick(clock);
      else await clock.sleep(wasReady ? dueInMs : Math.min(REPORT_GAP_MS, dueInMs));
    }
  }

  /** Unset if there is none, or if waiting for it would be waiting for ourselves. */
  private get probe(): Probing | undefined {
    const { probe } = this.world.app;
    const dependsOnUs = this.waitsForRegistration || REGISTRATION_PORTS.includes(probe?.port ?? 0);
    return dependsOnUs && (this.world.app.report()?.withdraws ?? false) ? undefined : probe;
  }

  /** The kubelet may see a failure begin just after our last probe, so this one must come well before its verdict. */
  private gapMs({ periodMs, failures }: Probing): number {
    if (!this.passes || this.streak.count > 0) return UNSURE_GAP_MS;
    return Math.max(MIN_GAP_MS, Math.min(periodMs, ((failures - 1) * periodMs) / 2));
  }

  private probeOnce(probe: Probing): Promise<void> {
    const at = this.world.clock.now();
    this.probing ??= probe
      .run()
      .then((result) => this.note(probe, result, at))
      .finally(() => (this.probing = undefined));
    return this.probing;
  }

  private note(probe: Probing, result: Awaited<ReturnType<Probing['run']>>, at: number): void {
    const services = this.world.app.report()?.services ?? [];
    if (result === 'dubbo-unregistered' && services.some(isDubboInterface)) this.waitsForRegistration = true;
    const isPass = result === 'pass';
    this.latest = { isPass, at };
    if (isPass === this.passes) {
      this.streak = { count: 0, after: at };
      return;
    }
    // The kubelet counts probes a period apart. Ours come faster, so they must span the same time.
    const needed = isPass ? probe.successes : probe.failures;
    const count = ++this.streak.count;
    if (count >= needed && at - this.streak.after >= (needed - 1) * probe.periodMs) this.assume(isPass);
  }
}
