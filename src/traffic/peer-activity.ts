import type { ProbeSources } from './probe-sources.ts';
import { ProbeFilter } from './probes.ts';
import type { Socket } from './ss.ts';

export const MEMORY_MS = 600_000;
const MAX_ROWS = 20_000;

export interface Row {
  readonly peerAddress: string;
  readonly localAddress: string;
  readonly localPort: number;
  lastSentAt: number;
  /** When a sample last showed one of its connections open. */
  openAt?: number;
}

/** When each peer last sent data to each port. */
export class PeerActivity {
  private readonly rows = new Map<string, Row>();
  private readonly filters = new Map<string, ProbeFilter>();
  private leftOutAt = -Infinity;

  constructor(private readonly sources: ProbeSources) {}

  get size(): number {
    return this.rows.size;
  }

  /** When a peer last had to be left out. */
  get overflowedAt(): number {
    return this.leftOutAt;
  }

  /** Returns the peer's row, unless the socket was a probe's. */
  record(socket: Socket, isClosed: boolean, now: number, isTimely = true): Row | undefined {
    const { peerAddress, localAddress, localPort } = socket;
    const key = `${peerAddress} ${localAddress} ${localPort}`;
    const allowance = this.sources.allowance(peerAddress, localPort);
    if (allowance) {
      // Nothing is left of a socket in TIME-WAIT to tell it from a probe by.
      if (!socket.hasReceived && allowance.requests > 0) return;
      const filter = this.filters.get(key) ?? new ProbeFilter(allowance);
      this.filters.set(key, filter);
      if (filter.isProbe(socket, isClosed, now, isTimely)) return;
    }
    const lastSentAt = now - socket.receivedAgoMs;
    const row = this.rows.get(key) ?? { peerAddress, localAddress, localPort, lastSentAt };
    row.lastSentAt = Math.max(row.lastSentAt, lastSentAt);
    if (!isClosed && socket.state === 'ESTAB') row.openAt = now;
    if (this.rows.has(key) || this.rows.size < MAX_ROWS) this.rows.set(key, row);
    else this.leftOutAt = now;
    return this.rows.get(key);
  }

  /** An open connection keeps its peer on record, however long it has been idle. */
  recent(now: number): Row[] {
    for (const [key, { lastSentAt, openAt = -Infinity }] of this.rows)
      if (now - Math.max(lastSentAt, openAt) > MEMORY_MS) this.rows.delete(key);
    return [...this.rows.values()];
  }
}
