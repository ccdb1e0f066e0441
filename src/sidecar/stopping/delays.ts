import type { Clock } from '../../model/ports.ts';
import type { SeenDelays } from '../callers/overload.ts';

const TICK_MS = 100;

/** Measures how slowly the sidecar and Nacos run during one shutdown. */
export class Delays {
  private ownMs = 0;
  private nacosMs = 0;

  constructor(private readonly clock: Clock) {}

  get longest(): SeenDelays {
    return { ownMs: this.ownMs, nacosMs: this.nacosMs };
  }

  /** Runs until the signal aborts. */
  async watchTimers(signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      const dueAt = this.clock.now() + TICK_MS;
      await this.clock.sleep(TICK_MS, signal);
      this.ownMs = Math.max(this.ownMs, this.clock.now() - dueAt);
    }
  }

  noteNacosAnswer(askedAt: number): void {
    this.nacosMs = Math.max(this.nacosMs, this.clock.now() - askedAt);
  }
}
