import type { Bell } from '../../waiting.ts';
import type { Caller } from '../callers/holds.ts';
import { judge, type Verdict } from '../callers/release.ts';
import { REREAD_SUBSCRIBERS_MS } from '../callers/subscribers.ts';
import type { Knowledge } from '../knowledge.ts';
import { Pauses } from './pauses.ts';
import type { Withdrawal } from './withdrawal.ts';

/** Uneven, or samples would keep step with a regular caller and never see its whole pause. */
const SAMPLE_GAPS_MS = [1_000, 700, 850];
const RECOUNT_MS = 1_000;
const REREAD_MS_PER_SERVICE = 50;
/** The first count waits for the writes to be out, which matter more. */
const FIRST_COUNT_MS = 200;
/** With more services than this, it waits until they are confirmed. */
const MAX_EARLY_COUNT = 100;
/** Many acknowledgements come together, and each verdict goes through all callers. */
const VERDICT_GAP_MS = 20;

export const NOTHING_REGISTERED =
  "nothing is registered at the pod's address: check --ip, --registers-as, --namespace, --group and --service, or set --caller-only";

/** While the app listens, finding no registration is no proof that nobody can call it. */
export function findsNothing({ registrations }: Knowledge): boolean {
  return !registrations.areNone && registrations.all.length === 0;
}

/** Waits until every caller has let go. */
export class Holding {
  private readonly bell: Bell;
  private readonly pauses: Pauses;
  private readonly appListens: boolean;
  private readonly wasOut: boolean;
  private hasAskedSiblings = false;

  constructor(
    private readonly known: Knowledge,
    private readonly withdrawal: Withdrawal,
    private readonly startedAt: number,
  ) {
    this.bell = withdrawal.bell;
    this.pauses = new Pauses(startedAt);
    this.wasOut = (withdrawal.confirmedAt ?? Infinity) < startedAt;
    this.appListens = known.app.listens !== 'no';
  }

  get findsNothing(): boolean {
    const waitsForAdmission = this.known.world.app.report()?.withdraws === true && this.wasOut;
    return (
      this.appListens && !this.withdrawal.isOutsideNacos && !waitsForAdmission && findsNothing(this.known)
    );
  }

  /** While the withdrawal is unconfirmed, as if it were confirmed now. */
  verdict(callers: readonly Caller[] = this.callers()): Verdict {
    const { world } = this.known;
    const facts = {
      startedAt: this.startedAt,
      confirmedAt: this.confirmedAt,
      callers: callers.map((caller) => ({ ...caller, pauseMs: this.pauses.of(caller.address) })),
      doubt:
        this.withdrawal.doubt ??
        this.known.callers.doubt(this.startedAt) ??
        (this.findsNothing ? NOTHING_REGISTERED : undefined),
      pushesByUdp: world.registry.pushesByUdp,
      isOutsideNacos: this.withdrawal.isOutsideNacos,
      delays: this.withdrawal.delays.longest,
    };
    return judge(facts, world.policy);
  }

  /** Resolves when the app may be released, or the signal aborts. */
  async wait(signal: AbortSignal): Promise<void> {
    await Promise.race([
      this.withdrawal.delays.watchTimers(signal),
      this.keepCounting(signal),
      this.watch(signal),
    ]);
  }

  private get confirmedAt(): number {
    return this.withdrawal.confirmedAt ?? this.known.world.clock.now();
  }

  private callers(): Caller[] {
    return this.known.callers.list({
      confirmedAt: this.confirmedAt,
      hasAcknowledged: this.withdrawal.hasAcknowledged,
    });
  }

  private async watch(signal: AbortSignal): Promise<void> {
    const { clock, traffic } = this.known.world;
    let samples = 0;
    let sampleDueAt = -Infinity;
    let releaseAt = Infinity;
    while (!signal.aborted && !this.withdrawal.isCancelled) {
      const now = clock.now();
      // Only a sample that began after the last condition was met proves the silence.
      const isSampled = now >= Math.min(releaseAt, sampleDueAt);
      if (isSampled) {
        sampleDueAt = now + (SAMPLE_GAPS_MS[samples++ % SAMPLE_GAPS_MS.length] ?? 0);
        traffic.watch([...this.known.registrations.calledPorts]);
        await traffic.sample();
      }
      const callers = this.callers();
      if (isSampled) this.pauses.note(callers, now);
      releaseAt = this.releaseAt(callers);
      if (isSampled && releaseAt <= now) return;
      const nextAt = Math.min(releaseAt, sampleDueAt);
      await Promise.all([
        this.bell.wait(nextAt - clock.now()),
        clock.sleep(Math.min(VERDICT_GAP_MS, nextAt - clock.now()), signal),
      ]);
    }
  }

  /** Infinity while a fact is still being fetched. */
  private releaseAt(callers: readonly Caller[]): number {
    const { world, registrations } = this.known;
    const { declarations, subscribers } = this.known.callers;
    const { confirmedAt } = this.withdrawal;
    const ask = (asked: readonly Caller[], since: number): void => {
      const addresses = asked.map(({ address }) => address);
      void declarations.askSince(addresses, since).then((hasAsked) => hasAsked && this.bell.ring());
    };
    ask(callers, this.startedAt);
    // A sidecar that falls silent shows that its pod has gone, and was not cut off.
    const mayBeLeaving = ({ cutOff, address }: Caller): boolean =>
      cutOff !== undefined && declarations.of(address).silentSince === undefined;
    ask(callers.filter(mayBeLeaving), world.clock.now() - RECOUNT_MS);

    // An answer may also lengthen a hold, or void an acknowledgement.
    const areAsked = callers.every(({ address }) => declarations.of(address).askedAt >= this.startedAt);
    // Anyone who subscribed up to the withdrawal may have the instance.
    const isCounted =
      confirmedAt !== undefined &&
      subscribers.unreadSince(registrations.services, Math.max(confirmedAt, this.startedAt)).length === 0;
    if (!isCounted || !areAsked || !this.hasAskedSiblings) return Infinity;
    return Math.max(this.verdict(callers).releaseAt, world.traffic.exactSince + world.policy.quietMs);
  }

  private async keepCounting(signal: AbortSignal): Promise<void> {
    const { world, registrations, callers } = this.known;
    let swapping: Promise<void> | undefined;
    await world.clock.sleep(FIRST_COUNT_MS, signal);
    while (!signal.aborted) {
      const { confirmedAt } = this.withdrawal;
      // By now every service has been looked at, which shows the siblings.
      if (confirmedAt !== undefined) swapping ??= this.askSiblings(signal);
      const { services } = registrations;
      const rereadMs = Math.max(REREAD_SUBSCRIBERS_MS, services.length * REREAD_MS_PER_SERVICE);
      const since = Math.max(confirmedAt ?? -Infinity, this.startedAt, world.clock.now() - rereadMs);
      const isEarly = confirmedAt === undefined && services.length > MAX_EARLY_COUNT;
      const unread = isEarly ? [] : callers.subscribers.unreadSince(services, since);
      if (unread.length === 0) {
        await this.bell.wait(RECOUNT_MS);
      } else {
        await callers.subscribers.read(unread, signal);
        this.bell.ring();
      }
    }
  }

  private async askSiblings(signal: AbortSignal): Promise<void> {
    const { callers } = this.known;
    await callers.swapWithSiblings();
    this.hasAskedSiblings = true;
    this.bell.ring();
    while (callers.siblings.doubt !== undefined && !signal.aborted) {
      await callers.siblings.askStalledAgain();
      this.bell.ring();
    }
  }
}
