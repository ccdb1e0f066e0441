import type { Census } from './census.ts';
import type { Pod } from './pod.ts';
import { judge, type Verdict } from './release.ts';
import type { Bell } from '../waiting.ts';
import type { Withdrawal } from './withdrawal.ts';

const SAMPLE_MS = 1_000;
const REREAD_SUBSCRIBERS_MS = 3_000;
const REREAD_MS_PER_SERVICE = 50;
/** The first count waits for the writes to be out, which matter more. */
const FIRST_COUNT_MS = 200;

export const NOTHING_REGISTERED =
  "nothing is registered at the pod's address: check --ip and --namespace, or set --caller-only";

/** Waits until every caller has let go. */
export class Holding {
  private readonly census: Census;
  /** While the app listens, finding no registration is no proof that nobody can call it. */
  appListens = true;

  constructor(
    private readonly pod: Pod,
    private readonly withdrawal: Withdrawal,
    private readonly startedAt: number,
    private readonly bell: Bell,
  ) {
    this.census = pod.newCensus();
  }

  /** While the withdrawal is unconfirmed, as if it were confirmed now. */
  verdict(): Verdict {
    const { world, inventory } = this.pod;
    const isHidden = this.appListens && inventory.registrations.length === 0;
    const facts = {
      startedAt: this.startedAt,
      confirmedAt: this.withdrawal.confirmedAt ?? world.clock.now(),
      callers: this.census.callers(this.withdrawal.hasAcknowledged),
      doubt:
        this.withdrawal.doubt ??
        this.census.doubt ??
        world.traffic.doubt ??
        (isHidden ? NOTHING_REGISTERED : undefined),
      pushesByUdp: world.registry.pushesByUdp,
    };
    return judge(facts, world.policy);
  }

  /** Resolves when the app may be released, or the signal aborts. */
  async wait(signal: AbortSignal): Promise<void> {
    await Promise.race([this.keepCounting(signal), this.watch(signal)]);
  }

  private async watch(signal: AbortSignal): Promise<void> {
    const { clock, traffic } = this.pod.world;
    let sampledAt = -Infinity;
    let releaseAt = Infinity;
    while (!signal.aborted) {
      const now = clock.now();
      // Only a sample that began after the last condition was met proves the silence.
      const isSampled = now >= Math.min(releaseAt, sampledAt + SAMPLE_MS);
      if (isSampled) {
        sampledAt = now;
        await traffic.sample();
      }
      releaseAt = this.releaseAt();
      if (isSampled && releaseAt <= sampledAt) return;
      await this.bell.wait(Math.min(releaseAt, sampledAt + SAMPLE_MS) - clock.now());
    }
  }

  /** Infinity while a fact is still being fetched. */
  private releaseAt(): number {
    const { declarations, world } = this.pod;
    const { confirmedAt } = this.withdrawal;
    const { releaseAt, holds } = this.verdict();
    const addresses = holds.filter(({ source }) => source !== 'assumed').map(({ address }) => address);
    const unasked = holds.some(
      // A declaration may also be longer than the hold that it replaces.
      ({ address, source }) =>
        source !== 'assumed' && source !== 'ack' && !declarations.wasAskedSince(address, this.startedAt),
    );
    void declarations.askSince(addresses, this.startedAt).then((hasAsked) => hasAsked && this.bell.ring());
    // Anyone who subscribed up to the withdrawal may have the instance.
    const isCounted = confirmedAt !== undefined && this.census.unreadSince(confirmedAt).length === 0;
    const silenceProvableAt = world.traffic.exactSince + world.policy.quietMs;
    return isCounted && !unasked ? Math.max(releaseAt, silenceProvableAt) : Infinity;
  }

  private async keepCounting(signal: AbortSignal): Promise<void> {
    const { world, inventory } = this.pod;
    await world.clock.sleep(FIRST_COUNT_MS, signal);
    while (!signal.aborted) {
      const rereadMs = Math.max(REREAD_SUBSCRIBERS_MS, inventory.services.length * REREAD_MS_PER_SERVICE);
      const since = Math.max(this.withdrawal.confirmedAt ?? -Infinity, world.clock.now() - rereadMs);
      const services = this.census.unreadSince(since);
      if (services.length === 0) {
        await this.bell.wait(SAMPLE_MS);
      } else {
        await this.census.read(services);
        this.bell.ring();
      }
    }
  }
}
