import type { Probe } from '../model/probes.ts';
import type { Socket } from './ss.ts';

/** A probe closes as soon as it has its answer, though a starved node may take a while to. */
const OPEN_LINGER_MS = 1_000;
const CLOSED_LINGER_MS = 4_000;
const REUSE_MS = 500;
/** Room for a TLS handshake. */
const MAX_BYTES = 4_096;
/** The kubelet also probes out of turn, when a pod's status changes. */
const SPARE_PROBES = 2;
const RATE_TOLERANCE = 1.1;
const ARRIVALS_KEPT = 24;
const MAX_OPEN = 1_000;

/** What the probes from one source to one port can come to. */
export interface Allowance {
  /** A probe sends the same request every time, so this many sizes. */
  readonly requests: number;
  /** For each of those. */
  readonly perSecond: number;
  readonly atOnce: number;
  /** How long an unused size keeps its place. */
  readonly memoryMs: number;
}

/** Without --probes: the most that one container can have. */
export const ANY_PROBES: Allowance = {
  requests: 3,
  perSecond: 1,
  atOnce: 1 + SPARE_PROBES,
  memoryMs: 600_000,
};

export function allowanceFor(probes: readonly Probe[]): Allowance {
  // Which size is which probe's is not known, and two paths may be equally long.
  const requests = new Set(probes.map(({ path, port }, index) => (port === undefined ? index : path))).size;
  const perSecond = probes.reduce((sum, { periodMs }) => sum + 1_000 / periodMs, 0);
  return { requests, perSecond, atOnce: probes.length + SPARE_PROBES, memoryMs: Infinity };
}

interface Size {
  readonly bytes: number;
  usedAt: number;
  arrivals: number[];
}

/** Tells probes from callers that share their address, for one port. */
export class ProbeFilter {
  private sizes: Size[] = [];
  private readonly open = new Map<number, { readonly at: number; readonly bytes: number }>();

  constructor(private readonly allowance: Allowance) {}

  /** `isTimely`: the sidecar was not stalled, so the socket has only just closed. */
  isProbe(socket: Socket, isClosed: boolean, now: number, isTimely = true): boolean {
    const { receivedBytes, receivedAgoMs, answeredAgoMs = 0, state } = socket;
    this.sizes = this.sizes.filter(({ usedAt }) => now - usedAt < this.allowance.memoryMs);
    // A FIN counts as one byte.
    const usual = this.sizes.find(({ bytes }) => Math.abs(bytes - receivedBytes) <= 1);
    const isReused = this.isReused(socket, isClosed, now);
    const lingers = isClosed
      ? answeredAgoMs >= CLOSED_LINGER_MS
      : state === 'ESTAB' && answeredAgoMs >= OPEN_LINGER_MS;
    const isShort = receivedBytes <= MAX_BYTES && !isReused && !lingers;
    if (this.allowance.requests === 0 || (usual === undefined && !isShort)) return false;
    // An open connection is judged again when it closes.
    if (!isClosed) return true;

    if (usual === undefined && this.sizes.length >= this.allowance.requests) return false;
    const size = usual ?? { bytes: receivedBytes, usedAt: now, arrivals: [] };
    if (usual === undefined) this.sizes.push(size);
    size.usedAt = now;
    // A busy app answers several probes at once, so it is their arrival that counts.
    return !isTimely || this.isInStep(size, now - receivedAgoMs);
  }

  private isReused({ peerPort, receivedBytes }: Socket, isClosed: boolean, now: number): boolean {
    const first = this.open.get(peerPort) ?? { at: now, bytes: receivedBytes };
    if (isClosed) this.open.delete(peerPort);
    else if (this.open.size < MAX_OPEN) this.open.set(peerPort, first);
    return now - first.at >= REUSE_MS && receivedBytes > first.bytes + 1;
  }

  private isInStep(size: Size, arrivedAt: number): boolean {
    const { perSecond, atOnce } = this.allowance;
    const arrivals = [...size.arrivals, arrivedAt].sort((a, b) => b - a).slice(0, ARRIVALS_KEPT);
    const [latest = arrivedAt] = (size.arrivals = arrivals);
    return arrivals.every(
      (at, index) => index + 1 <= atOnce + ((latest - at) / 1_000) * perSecond * RATE_TOLERANCE,
    );
  }
}
