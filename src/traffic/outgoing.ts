import { LOOPBACK } from '../address.ts';
import type { Socket } from './ss.ts';

/** Nacos serves HTTP on 8848 and gRPC on 9848. Node ports and second servers mostly keep the ending. */
const NACOS_PORT_ENDING = 848;
const MAX_ENDPOINTS = 8;

/** What the pod's own connections say about its use of Nacos. */
export class Outgoing {
  private readonly endpoints = new Map<string, { readonly address: string; readonly port: number }>();
  private linkClosedAt = -Infinity;
  private isEmpty = true;

  /** `linkPorts`: those of Nacos's gRPC service. */
  constructor(
    private readonly linkPorts: () => readonly number[],
    private readonly sidecarPort: () => number,
  ) {}

  get likelyNacos(): { readonly address: string; readonly port: number }[] {
    return [...this.endpoints.values()];
  }

  get linkLostAt(): number {
    return this.linkClosedAt;
  }

  get hasAny(): boolean {
    return !this.isEmpty;
  }

  record(
    { localAddress, peerAddress: address, peerPort: port, hasReceived }: Socket,
    isClosed: boolean,
    now: number,
  ): void {
    const staysInPod = address === localAddress || LOOPBACK.includes(localAddress);
    if (staysInPod || port === this.sidecarPort() || Number.isNaN(port)) return;
    this.isEmpty = false;
    if (isClosed && hasReceived && this.linkPorts().includes(port)) this.linkClosedAt = now;
    if (port % 1_000 === NACOS_PORT_ENDING && this.endpoints.size < MAX_ENDPOINTS)
      this.endpoints.set(`${address} ${port}`, { address, port });
  }
}
