import pLimit from 'p-limit';
import type { World } from '../../model/ports.ts';

const ASKS_AT_ONCE = 64;
const RENEW_DECLARED_MS = 60_000;
const RENEW_UNDECLARED_MS = 300_000;

/** What is known of the sidecar at a caller's address. */
export interface Heard {
  readonly askedAt: number;
  /** A sidecar has answered there, now or earlier. */
  readonly hasSidecar?: boolean;
  readonly cacheMs?: number;
  /** Other apps may use its address. */
  readonly isShared?: boolean;
  readonly acknowledgesExcept?: readonly string[];
  /** The address is this pod's own, so the callers are behind a local proxy. */
  readonly isItself?: boolean;
  readonly silentSince?: number;
  readonly answerMs?: number;
}

/** What callers' own sidecars say about their caches. */
export class Declarations {
  private readonly answers = new Map<string, Heard>();
  private readonly asking = new Map<string, Promise<void>>();
  private readonly limit = pLimit(ASKS_AT_ONCE);

  constructor(private readonly world: World) {}

  of(address: string): Heard {
    return this.answers.get(address) ?? { askedAt: -Infinity };
  }

  /** Asks those not asked since then, and the silent ones again at ever longer intervals. False if none. */
  async askSince(addresses: readonly string[], since: number): Promise<boolean> {
    const now = this.world.clock.now();
    const isDue = (address: string): boolean => {
      const { askedAt, silentSince } = this.of(address);
      return askedAt < since || (silentSince !== undefined && now - askedAt > retryMs(askedAt - since));
    };
    const due = addresses.filter(isDue);
    await Promise.all(due.map((address) => this.ask(address)));
    return due.length > 0;
  }

  /** Asks callers while they are there: by the time of a hook, their pods may have been replaced. */
  async keepUp(lastSeenAt: ReadonlyMap<string, number>): Promise<void> {
    const now = this.world.clock.now();
    for (const address of this.answers.keys()) if (!lastSeenAt.has(address)) this.answers.delete(address);
    const isDue = ([address, seenAt]: [string, number]): boolean => {
      const { askedAt, hasSidecar, silentSince = -Infinity } = this.of(address);
      const renewMs = hasSidecar ? RENEW_DECLARED_MS : RENEW_UNDECLARED_MS;
      // Silence may only mean that its sidecar is busy or still starting.
      const isStale = seenAt > askedAt && now - askedAt > Math.min(renewMs, retryMs(askedAt - silentSince));
      return askedAt === -Infinity || isStale;
    };
    await Promise.all([...lastSeenAt].filter(isDue).map(([address]) => this.ask(address)));
  }

  private ask(address: string): Promise<void> {
    const running =
      this.asking.get(address) ??
      this.limit(() => this.askNow(address)).finally(() => this.asking.delete(address));
    this.asking.set(address, running);
    return running;
  }

  private async askNow(address: string): Promise<void> {
    const { clock, neighbours, traffic } = this.world;
    const askedAt = clock.now();
    const answer = traffic.isRelay(address) ? 'itself' : await neighbours.askCaller(address);
    if (answer === 'silent')
      this.answers.set(address, { silentSince: askedAt, ...this.of(address), askedAt });
    else if (answer === 'itself') this.answers.set(address, { askedAt, isItself: true });
    else this.answers.set(address, { askedAt, hasSidecar: true, answerMs: clock.now() - askedAt, ...answer });
  }
}

function retryMs(silentForMs: number): number {
  return 1_000 + silentForMs * 2;
}
