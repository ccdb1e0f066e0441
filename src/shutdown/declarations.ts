import pLimit from 'p-limit';
import { DEFAULT_CACHE_MS } from './holds.ts';
import type { Peer, World } from '../model/ports.ts';

const ASKS_AT_ONCE = 64;
const RENEW_DECLARED_MS = 60_000;
const RENEW_UNDECLARED_MS = 300_000;
const FORGET_MS = 1_200_000;

interface Answer {
  readonly askedAt: number;
  readonly cacheMs?: number;
  readonly silentSince?: number;
}

/** What callers' own sidecars say about their caches. */
export class Declarations {
  private readonly answers = new Map<string, Answer>();
  private readonly asking = new Map<string, Promise<void>>();
  private readonly limit = pLimit(ASKS_AT_ONCE);

  constructor(private readonly world: World) {}

  /** A sidecar that has fallen silent keeps its word only if its app has gone with it. */
  of(address: string, isSubscribed: boolean, lastSentAt = -Infinity): number | undefined {
    const { cacheMs, silentSince } = this.answers.get(address) ?? {};
    if (cacheMs === undefined || silentSince === undefined || cacheMs > DEFAULT_CACHE_MS) return cacheMs;
    return !isSubscribed && lastSentAt <= silentSince ? cacheMs : undefined;
  }

  wasAskedSince(address: string, since: number): boolean {
    return (this.answers.get(address)?.askedAt ?? -Infinity) >= since;
  }

  /** Asks those not asked since then, and the silent ones again at ever longer intervals. False if none. */
  async askSince(addresses: readonly string[], since: number): Promise<boolean> {
    const now = this.world.clock.now();
    const isDue = (address: string): boolean => {
      const { askedAt = -Infinity, silentSince } = this.answers.get(address) ?? {};
      return askedAt < since || (silentSince !== undefined && now - askedAt > retryMs(askedAt - since));
    };
    const due = addresses.filter(isDue);
    await Promise.all(due.map((address) => this.ask(address)));
    return due.length > 0;
  }

  /** Asks peers while they are calling: by the time of a hook, their pods may have been replaced. */
  async keepUp(peers: readonly Peer[]): Promise<void> {
    const now = this.world.clock.now();
    for (const [address, { askedAt }] of this.answers) {
      if (now - askedAt > FORGET_MS) this.answers.delete(address);
    }
    const isDue = ({ address, lastSentAt }: Peer): boolean => {
      const answer = this.answers.get(address);
      if (answer === undefined) return true;
      const { askedAt, cacheMs, silentSince = -Infinity } = answer;
      const renewMs = cacheMs === undefined ? RENEW_UNDECLARED_MS : RENEW_DECLARED_MS;
      // Silence may only mean that its sidecar is busy or still starting.
      return lastSentAt > askedAt && now - askedAt > Math.min(renewMs, retryMs(askedAt - silentSince));
    };
    const askable = peers.filter((peer) => !peer.isNode && !peer.isIgnored);
    await Promise.all(askable.filter(isDue).map(({ address }) => this.ask(address)));
  }

  private ask(address: string): Promise<void> {
    const running = this.asking.get(address) ?? this.limit(() => this.askNow(address));
    this.asking.set(address, running);
    return running;
  }

  private async askNow(address: string): Promise<void> {
    const { clock, askCaller } = this.world;
    const askedAt = clock.now();
    const answer = await askCaller(address).finally(() => this.asking.delete(address));
    const earlier = this.answers.get(address);
    if (answer === 'silent') this.answers.set(address, { silentSince: askedAt, ...earlier, askedAt });
    else this.answers.set(address, answer === 'none' ? { askedAt } : { askedAt, cacheMs: answer });
  }
}

function retryMs(silentForMs: number): number {
  return 1_000 + silentForMs * 2;
}
