import { messageOf } from '../errors.ts';
import type { Clock, Log } from '../model/ports.ts';
import type { Row } from './peer-activity.ts';
import { followClosings, hostFilter, type Socket } from './ss.ts';

/** Above this many closings a second, reading them all would be most of the sidecar's work. */
const FLOOD_PER_SECOND = 100;
const MAX_MUTED = 200;
export const MUTE_MS = 120_000;
/** A new `ss` needs a moment before it hears of closings, so the one before it stays that long. */
const HANDOVER_MS = 250;
const RESTART_MS = 1_000;
const MAX_RESTART_MS = 60_000;

/**
 * Follows sockets as they close: a sample misses a connection that opens and closes between two.
 * In a flood it mutes the callers that are on record already, and still hears every new one.
 */
export class Closings {
  private lastFailure?: { readonly why: string; readonly until: number };
  private unmutedAt = -Infinity;
  private count = 0;
  private filter = '';
  private watcher = new AbortController();
  private mutedAt?: number;
  private recent = { since: 0, count: 0, rows: new Set<Row>() };

  /** `record` returns the caller's row, if the socket was a caller's. */
  constructor(
    private readonly record: (socket: Socket) => Row | undefined,
    private readonly clock: Clock,
    private readonly log: Log,
  ) {}

  /** Why closings went unheard, and until when. */
  get failure(): { readonly why: string; readonly until: number } | undefined {
    return this.lastFailure;
  }

  /** Since when no caller has been muted. */
  get unmutedSince(): number {
    return this.unmutedAt;
  }

  /** How many connections of callers have closed. */
  get heard(): number {
    return this.count;
  }

  refilter(filter: string): void {
    this.filter = filter;
    if (this.mutedAt === undefined) this.handOver(filter);
    else this.unmute();
  }

  start(filter: string): void {
    this.filter = filter;
    this.recent.since = this.clock.now();
    void this.follow(this.filter, this.watcher.signal);
  }

  stop(): void {
    this.watcher.abort();
  }

  muteFlood(): void {
    const now = this.clock.now();
    const { since, count, rows } = this.recent;
    this.recent = { since: now, count: 0, rows: new Set() };
    if (this.mutedAt !== undefined) {
      if (now - this.mutedAt > MUTE_MS) this.unmute();
    } else if (rows.size > 0 && count > (FLOOD_PER_SECOND * Math.max(now - since, 1_000)) / 1_000) {
      const muted = Array.from(
        rows,
        (row) =>
          `not ( dst ${hostFilter(row.peerAddress)} and src ${hostFilter(row.localAddress)}:${row.localPort} )`,
      );
      this.mutedAt = now;
      this.unmutedAt = Infinity;
      this.handOver([this.filter, ...muted].join(' and '));
    }
  }

  unmute(): void {
    if (this.mutedAt === undefined) return;
    this.mutedAt = undefined;
    this.unmutedAt = this.clock.now() + HANDOVER_MS;
    this.handOver(this.filter);
  }

  private handOver(filter: string): void {
    const earlier = this.watcher;
    this.watcher = new AbortController();
    void this.follow(filter, this.watcher.signal);
    void this.clock.sleep(HANDOVER_MS, this.watcher.signal).then(() => earlier.abort());
  }

  private async follow(filter: string, signal: AbortSignal): Promise<void> {
    for (let pauseMs = RESTART_MS; !signal.aborted; pauseMs = Math.min(pauseMs * 2, MAX_RESTART_MS)) {
      const why = await followClosings(filter, this.hear, signal).then(() => 'ss ended', messageOf);
      if (signal.aborted) return;
      if (why !== this.lastFailure?.why)
        this.log.warn({}, `the traffic cannot be read (${why}), so holds assume a caller`);
      this.lastFailure = { why, until: this.clock.now() + pauseMs };
      await this.clock.sleep(pauseMs, signal);
    }
  }

  private readonly hear = (socket: Socket): void => {
    const row = this.record(socket);
    if (!row) return;
    this.count++;
    this.recent.count++;
    if (this.recent.rows.size < MAX_MUTED) this.recent.rows.add(row);
  };
}
