import type { Clock } from '../../model/ports.ts';

const REMEMBER_MS = 86_400_000;
const MAX_POLLERS = 2_000;

export interface Poller {
  readonly address: string;
  /** The local port that it called, or would call here. */
  readonly port: number;
  readonly at: number;
  /** When this sidecar first heard it. Unset if a sibling or the notes told of it. */
  readonly firstHeardAt?: number;
}

/**
 * The peers that called the service in the last day without subscribing. They may poll Nacos, which shows
 * nobody that, so each may have this pod's address even if it has only ever called a sibling.
 */
export class Pollers {
  private readonly rows = new Map<string, Poller>();

  constructor(private readonly clock: Clock) {}

  get all(): Poller[] {
    const since = this.clock.now() - REMEMBER_MS;
    for (const [key, { at }] of this.rows) if (at < since) this.rows.delete(key);
    return [...this.rows.values()];
  }

  /** True if it is new. */
  note(poller: Poller): boolean {
    const key = `${poller.address} ${poller.port}`;
    const earlier = this.rows.get(key);
    if (poller.at <= (earlier?.at ?? this.clock.now() - REMEMBER_MS)) return false;
    // The map is in the order of the latest news, so the stalest row makes room.
    this.rows.delete(key);
    this.rows.set(key, earlier && poller.firstHeardAt !== undefined ? { ...earlier, at: poller.at } : poller);
    const [stalest] = this.rows.keys();
    if (this.rows.size > MAX_POLLERS && stalest !== undefined) this.rows.delete(stalest);
    return earlier === undefined;
  }

  forget(isForgotten: (poller: Poller) => boolean): void {
    for (const [key, poller] of this.rows) if (isForgotten(poller)) this.rows.delete(key);
  }
}
