import { uniqueBy } from '../../collections.ts';
import { longestHoldMs } from '../../model/grace-period.ts';
import { serviceKey, toBatches } from '../../model/names.ts';
import type { SiblingState } from '../../model/ports.ts';
import { within } from '../../waiting.ts';
import { REREAD_SUBSCRIBERS_MS } from '../callers/subscribers.ts';
import { findCover, MAX_SERVICES, type CountsOn } from '../cover.ts';
import { expectedVerdict } from '../forecast.ts';
import type { Knowledge } from '../knowledge.ts';

const POLL_MS = 400;
/** A round that takes longer has met a Nacos in trouble, and the withdrawal needs the time more. */
const ROUND_MS = 2_000;
/** For a withdrawal and a last silence that take longer than expected. */
const SPARE_MS = 3_000;

/** Keeps the last instance of a service listed until another is, or until its hold would no longer fit. */
export class ReplacementWait {
  private stage: SiblingState['stop'] = 'deciding';
  private waited = 0;

  constructor(private readonly known: Knowledge) {}

  /** What siblings are told. They may rely on this pod only while it is `waiting`, with no question under way. */
  get stop(): SiblingState['stop'] {
    return this.stage;
  }

  get waitedMs(): number {
    return this.waited;
  }

  async run(startedAt: number, isAdmitted: boolean): Promise<void> {
    const { world, registrations, readiness, app } = this.known;
    const { clock, policy, log } = world;
    const maxMs = policy.replacementWaitMs ?? Infinity;
    const isUseful = (): boolean => app.look().isSameApp !== 'no' && readiness.isReady;
    const mayWait = isAdmitted && maxMs > 0 && registrations.all.length > 0;

    while (
      mayWait &&
      isUseful() &&
      (await within(
        clock,
        ROUND_MS,
        this.isNeeded(startedAt).catch(() => false),
      ))
    ) {
      const fitsUntil = longestHoldMs(policy) - expectedVerdict(this.known).releaseAt - SPARE_MS;
      const leftMs = startedAt + Math.min(fitsUntil, maxMs) - clock.now();
      if (leftMs <= 0) break;
      if (this.waited === 0)
        log.info(
          { event: 'waiting' },
          'this is the last instance, so it stays in Nacos until another is listed',
        );
      this.stage = 'waiting';
      // Uneven, so that two pods do not keep asking each other at the same moment.
      await clock.sleep(Math.min(POLL_MS * (0.5 + Math.random()), leftMs));
      this.stage = 'deciding';
      this.waited = clock.now() - startedAt;
    }
    this.stage = 'leaving';
  }

  private async isNeeded(startedAt: number): Promise<boolean> {
    const { callers, registrations, world } = this.known;
    const own = world.policy.addresses.toSorted()[0] ?? '';
    // Of the replicas that stop together, the one with the lowest address stays.
    const stays: CountsOn = (sibling, address) =>
      typeof sibling === 'string' ||
      (sibling.isAdmitted && (sibling.stop === undefined || (sibling.stop === 'waiting' && address < own)));
    const covers = await findCover(this.known, stays, toBatches(registrations.all));
    const bare = covers
      .filter(({ isListed, isCovered }) => isListed && !isCovered)
      .map(({ batch }) => batch[0]);
    if (bare.length === 0) return false;
    // A peer on one of their ports is no poller if it subscribes to another service there.
    const ports = new Set(bare.flatMap((registration) => registrations.portsOf(registration)));
    const neighbours = [...ports].flatMap((port) => registrations.leadingTo(port)).slice(0, MAX_SERVICES);
    // The callers of the other services decide how much time the hold will need.
    const others = registrations.services.slice(0, MAX_SERVICES);
    const services = uniqueBy([...bare, ...neighbours, ...others], serviceKey);
    const since = Math.max(startedAt, world.clock.now() - REREAD_SUBSCRIBERS_MS);
    await Promise.all([
      callers.subscribers.read(callers.subscribers.unreadSince(services, since)),
      world.traffic.sample(),
    ]);
    await callers.askSince(startedAt);
    return bare.some((registration) => callers.hasAny(registration));
  }
}
