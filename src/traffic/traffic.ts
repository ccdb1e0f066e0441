import { readFileSync } from 'node:fs';
import { hostPort, LOOPBACK, type Range } from '../address.ts';
import { messageOf } from '../errors.ts';
import type { Clock, Listeners, Log, Peer, Policy, Traffic } from '../model/ports.ts';
import { Closings, MUTE_MS } from './closings.ts';
import { IgnoredPeers } from './ignored-peers.ts';
import { Ledger, MEMORY_MS, probeSourcesOf, type Row } from './ledger.ts';
import { ListenerTable } from './listeners.ts';
import { hostFilter, listSockets, type Socket } from './ss.ts';

/** Linux picks the local ports of outgoing connections from here up. */
const FIRST_EPHEMERAL_PORT = 32_768;
const MIN_GAP_MS = 1_000;
const BUSY_GAP_MS = 4_000;
const MAX_GAP_MS = 60_000;
/** Keeps routine samples of many sockets under one percent of a core. */
const GAP_MS_PER_SOCKET = 3;
const OWN_CALLS_KEPT = 16;

export interface TrafficOptions {
  readonly policy: Policy;
  readonly nodeAddresses: readonly string[];
  readonly ignorePeers: readonly (Range | string)[];
  /** 0 until the system has chosen one. */
  readonly ownPort: () => number;
  readonly clock: Clock;
  readonly log: Log;
}

/** Sees the app's traffic through `ss`: open sockets by sampling, the others as they close. */
export class SocketTraffic implements Traffic {
  private readonly ledger: Ledger;
  private readonly table: ListenerTable;
  private readonly ignored: IgnoredPeers;
  private readonly filter: string;
  private readonly closings: Closings;
  private ownCalls: string[] = [];
  private sampleFailure?: string;
  /** The latest sample between shutdowns, and the counts that would show a change since. */
  private routine = { at: -Infinity, gapMs: 0, signs: '' };

  constructor(private readonly options: TrafficOptions) {
    const { policy, nodeAddresses, clock } = options;
    this.ledger = new Ledger(probeSourcesOf(policy.addresses, nodeAddresses, policy.isShared));
    this.table = new ListenerTable(policy.addresses, (port) => port === options.ownPort());
    this.ignored = new IgnoredPeers(options.ignorePeers, clock);
    this.filter = filterFor(policy, options.ownPort());
    this.closings = new Closings(this.filter, (socket) => this.record(socket, true), clock, options.log);
  }

  get doubt(): string | undefined {
    const now = this.options.clock.now();
    const { failure } = this.closings;
    const blind = failure && now < failure.until + MEMORY_MS ? failure.why : undefined;
    const overflow = now < this.ledger.overflowedAt + MEMORY_MS ? 'there are too many peers' : undefined;
    const why = this.sampleFailure ?? blind ?? overflow;
    return why && `the traffic cannot be read: ${why}`;
  }

  get exactSince(): number {
    return this.closings.unmutedSince;
  }

  /** As last seen. */
  get listeningPorts(): number[] {
    return [...this.table.latest.keys()];
  }

  start(): void {
    this.closings.start();
    // What closed in the minute before the sidecar started still shows as TIME-WAIT.
    void this.table.read([]).then(() => this.read(['state', 'connected']));
  }

  stop(): void {
    this.closings.stop();
  }

  /** Leaves out a connection that the sidecar itself made to the app. */
  excludeOwn(address: string, port: number): void {
    this.ownCalls = [...this.ownCalls.slice(-OWN_CALLS_KEPT), hostPort(address, port)];
  }

  async sample(): Promise<void> {
    this.closings.unmute();
    await this.readOpen();
  }

  async keepUp(): Promise<void> {
    const { clock } = this.options;
    const { at, gapMs } = this.routine;
    const startedAt = clock.now();
    this.closings.muteFlood();
    if (startedAt - at < gapMs) return;
    // One caller may have taken another's place, which leaves the count as it was.
    const signs = `${openConnectionCount()} ${this.closings.heard}`;
    // In a flood there always is a change, and a sample has to walk past every socket in TIME-WAIT.
    const showsChange = signs !== this.routine.signs && this.exactSince < Infinity;
    if (!showsChange && startedAt - at < MAX_GAP_MS) return;
    const known = this.ledger.size;
    await this.table.read([]);
    const socketCount = await this.readOpen();
    const nextGapMs = this.ledger.size > known ? MIN_GAP_MS : Math.min(gapMs + MIN_GAP_MS, BUSY_GAP_MS);
    const fairGapMs = Math.min(socketCount * GAP_MS_PER_SOCKET, MAX_GAP_MS);
    this.routine = { at: startedAt, gapMs: Math.max(nextGapMs, fairGapMs), signs };
  }

  peers(ports: readonly number[]): Peer[] {
    const { policy, nodeAddresses, clock } = this.options;
    const peers = new Map<string, Peer & { ports: Set<number> }>();
    // A muted caller may have sent later than its row says.
    const slackMs = clock.now() - this.exactSince < MEMORY_MS ? MUTE_MS : 0;
    for (const { peerAddress: address, localAddress, localPort, lastSentAt } of this.ledger.recent(
      clock.now() - slackMs,
    )) {
      const isAppPort = ports.length > 0 ? ports.includes(localPort) : !policy.isCallerOnly;
      // On a shared host, another app may have the same port on another address.
      const isOurs =
        !policy.isShared ||
        policy.addresses.includes(localAddress) ||
        this.table.wildcardPorts.has(localPort);
      if (!isAppPort || !isOurs) continue;
      const earlier = peers.get(address);
      peers.set(address, {
        address,
        ports: (earlier?.ports ?? new Set<number>()).add(localPort),
        lastSentAt: Math.max(earlier?.lastSentAt ?? -Infinity, lastSentAt),
        isNode: nodeAddresses.includes(address),
        isIgnored: this.ignored.has(address),
      });
    }
    return [...peers.values()];
  }

  listeners(ports: readonly number[]): Promise<Listeners> {
    return this.table.read(ports);
  }

  private readOpen(): Promise<number> {
    void this.ignored.refresh();
    return this.read(['state', 'connected', 'exclude', 'time-wait']);
  }

  /** Returns the number of sockets. */
  private async read(states: readonly string[]): Promise<number> {
    let count = 0;
    try {
      await listSockets(['-i', ...states, this.filter], (socket) => {
        count++;
        this.record(socket, false);
      });
      this.sampleFailure = undefined;
    } catch (error) {
      this.sampleFailure = messageOf(error);
    }
    return count;
  }

  private record(socket: Socket, isClosed: boolean): Row | undefined {
    const { policy, ownPort, clock } = this.options;
    const { localPort, peerAddress, peerPort } = socket;
    if (!socket.hasReceived && socket.state !== 'TIME-WAIT') return;
    const isIncoming =
      localPort < FIRST_EPHEMERAL_PORT ||
      this.table.ports.has(localPort) ||
      policy.appPorts.includes(localPort);
    if (!isIncoming || localPort === ownPort()) return;
    if (this.ownCalls.length > 0 && this.ownCalls.includes(hostPort(peerAddress, peerPort))) return;
    return this.ledger.record(socket, isClosed, clock.now());
  }
}

function filterFor({ isShared, appPorts, addresses }: Policy, ownPort: number): string {
  const terms =
    isShared && appPorts.length > 0
      ? appPorts.map((port) => `sport = :${port}`)
      : [...addresses, ...LOOPBACK].map((address) => `src ${hostFilter(address)}`);
  // Or each probe of the sidecar would wake it a second time.
  return `( ${terms.join(' or ')} ) and sport != :${ownPort}`;
}

/** The kernel's count of established connections: a far cheaper sign of change than a sample. */
function openConnectionCount(): string {
  try {
    return /^Tcp:(?: -?\d+){8} (\d+)/m.exec(readFileSync('/proc/net/snmp', 'latin1'))?.[1] ?? '';
  } catch {
    return '';
  }
}
