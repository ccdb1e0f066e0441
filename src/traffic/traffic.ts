import { hostPort, LOOPBACK, type Range } from '../address.ts';
import { messageOf } from '../errors.ts';
import type { Clock, Listeners, Log, Peer, Policy, Traffic } from '../model/ports.ts';
import { Closings, MUTE_MS } from './closings.ts';
import { countConnections } from './connection-count.ts';
import { IgnoredPeers } from './ignored-peers.ts';
import { ListenerTable } from './listeners.ts';
import type { Outgoing } from './outgoing.ts';
import { MEMORY_MS, PeerActivity, type Row } from './peer-activity.ts';
import { findPinged } from './pingers.ts';
import type { ProbeSources } from './probe-sources.ts';
import { Proof } from './proof.ts';
import { hostFilter, listSockets, type Socket } from './ss.ts';

/** Linux picks the local ports of outgoing connections from here up. */
const FIRST_EPHEMERAL_PORT = 32_768;
const MIN_GAP_MS = 1_000;
const BUSY_GAP_MS = 4_000;
const MAX_GAP_MS = 60_000;
/** Keeps routine samples of many sockets under one percent of a core. */
const GAP_MS_PER_SOCKET = 3;
const OWN_CALLS_KEPT = 16;
/** The sidecar samples or keeps up every second. After a longer gap, closings are read late and in a heap. */
const STALL_MS = 2_000;
const BACKLOG_MS = 200;

export interface TrafficOptions {
  readonly policy: Policy;
  readonly sources: ProbeSources;
  readonly ignorePeers: readonly (Range | string)[];
  readonly outgoing: Outgoing;
  /** 0 until the system has chosen one. */
  readonly ownPort: () => number;
  readonly clock: Clock;
  readonly log: Log;
}

/** Sees the app's traffic through `ss`: open sockets by sampling, the others as they close. */
export class SocketTraffic implements Traffic {
  private readonly activity: PeerActivity;
  private readonly table: ListenerTable;
  private readonly ignored: IgnoredPeers;
  private readonly closings: Closings;
  private readonly proof: Proof;
  private readonly stopped = new AbortController();
  private watchedPorts: readonly number[];
  private ownCalls: string[] = [];
  private sampleFailure?: string;
  private sampledAt = -Infinity;
  private sampling?: Promise<unknown>;
  private nextSampling?: Promise<unknown>;
  private awakeAt = Infinity;
  private stalledUntil = -Infinity;
  /** The latest sample between shutdowns, and the counts that would show a change since. */
  private routine = { at: -Infinity, gapMs: 0, signs: '' };

  constructor(private readonly options: TrafficOptions) {
    const { policy, sources, ownPort, clock, log } = options;
    this.watchedPorts = policy.appPorts;
    this.activity = new PeerActivity(sources);
    this.proof = new Proof(clock, log);
    this.table = new ListenerTable(
      policy.addresses,
      (port) => port === ownPort() || this.proof.uses(port),
      clock,
    );
    this.ignored = new IgnoredPeers(options.ignorePeers, clock);
    this.closings = new Closings((socket) => this.record(socket, true), clock, log);
  }

  get doubt(): string | undefined {
    const now = this.options.clock.now();
    const { failure } = this.closings;
    const blind = failure && now < failure.until + MEMORY_MS ? failure.why : undefined;
    const overflow = now < this.activity.overflowedAt + MEMORY_MS ? 'there are too many peers' : undefined;
    const why = this.sampleFailure ?? blind ?? this.proof.whyBlind ?? overflow;
    return why && `the traffic cannot be read: ${why}`;
  }

  get linkLostAt(): number {
    return this.options.outgoing.linkLostAt;
  }

  get callsOut(): boolean {
    return this.options.outgoing.hasAny;
  }

  get exactSince(): number {
    return this.closings.unmutedSince;
  }

  start(): void {
    this.closings.start(this.filter);
    this.table.read(0);
    // What closed in the minute before the sidecar started still shows as TIME-WAIT.
    void this.read(['state', 'connected']);
    void this.proof.run(this.stopped.signal);
  }

  stop(): void {
    this.stopped.abort();
    this.closings.stop();
  }

  watch(ports: readonly number[]): void {
    if (ports.every((port) => this.watchedPorts.includes(port))) return;
    const earlier = this.filter;
    this.watchedPorts = [...new Set([...this.watchedPorts, ...ports])];
    if (this.filter !== earlier) this.closings.refilter(this.filter);
  }

  /** Leaves out a connection that the sidecar itself made to the app. */
  excludeOwn(address: string, port: number): void {
    this.ownCalls = [...this.ownCalls.slice(-OWN_CALLS_KEPT), hostPort(address, port)];
  }

  async sample(): Promise<void> {
    this.noteAwake();
    this.closings.unmute();
    // Anyone may cause a sample, so those who ask while one runs share the next.
    const run = (): Promise<unknown> =>
      (this.sampling = this.readOpen().finally(() => (this.sampling = undefined)));
    const runNext = (): Promise<unknown> => ((this.nextSampling = undefined), run());
    await (this.nextSampling ?? (this.sampling ? (this.nextSampling = this.sampling.then(runNext)) : run()));
  }

  async keepUp(): Promise<void> {
    const { clock } = this.options;
    const { at, gapMs } = this.routine;
    const startedAt = clock.now();
    this.noteAwake();
    this.closings.muteFlood();
    if (startedAt - at < gapMs) return;
    // Far cheaper than a sample. One caller may have taken another's place, which leaves the first count as it was.
    const signs = `${countConnections()} ${this.closings.heard}`;
    // In a flood there always is a change, and a sample has to walk past every socket in TIME-WAIT.
    const showsChange = signs !== this.routine.signs && this.exactSince < Infinity;
    if (!showsChange && startedAt - at < MAX_GAP_MS) return;
    const known = this.activity.size;
    this.table.read(0);
    const socketCount = await this.readOpen();
    const nextGapMs = this.activity.size > known ? MIN_GAP_MS : Math.min(gapMs + MIN_GAP_MS, BUSY_GAP_MS);
    const fairGapMs = Math.min(socketCount * GAP_MS_PER_SOCKET, MAX_GAP_MS);
    this.routine = { at: startedAt, gapMs: Math.max(nextGapMs, fairGapMs), signs };
  }

  peers(): Peer[] {
    const now = this.options.clock.now();
    const peers = new Map<string, { address: string; sentAt: Map<number, number>; isConnected: boolean }>();
    // A muted caller may have sent later than its row says.
    const slackMs = now - this.exactSince < MEMORY_MS ? MUTE_MS : 0;
    for (const row of this.activity.recent(now - slackMs)) {
      if (!this.isOurs(row)) continue;
      const { peerAddress: address, localPort, lastSentAt, openAt = -Infinity } = row;
      const peer = peers.get(address) ?? { address, sentAt: new Map<number, number>(), isConnected: false };
      peer.sentAt.set(localPort, Math.max(peer.sentAt.get(localPort) ?? -Infinity, lastSentAt));
      peer.isConnected ||= openAt >= this.sampledAt;
      peers.set(address, peer);
    }
    return [...peers.values()];
  }

  async findPingers(ports: ReadonlySet<number>): Promise<string[]> {
    const isWatched = (socket: Socket): boolean => ports.has(socket.localPort) && this.isOurs(socket);
    // A failure of `ss` shows as a doubt after the next sample.
    const pinged = await findPinged(this.filter, isWatched, this.options.clock).catch(() => []);
    return pinged.map(({ peerAddress }) => peerAddress);
  }

  isRelay(address: string): boolean {
    return this.options.sources.isRelay(address);
  }

  isIgnored(address: string): boolean {
    return this.ignored.has(address);
  }

  listeners(maxAgeMs: number): Listeners | undefined {
    return this.table.read(maxAgeMs);
  }

  private get filter(): string {
    const { policy, ownPort } = this.options;
    const terms =
      policy.isShared && this.watchedPorts.length > 0
        ? this.watchedPorts.map((port) => `sport = :${port}`)
        : [...policy.addresses, ...LOOPBACK].map((address) => `src ${hostFilter(address)}`);
    // Or each probe of the sidecar would wake it a second time.
    return `( ${terms.join(' or ')} ) and sport != :${ownPort()}`;
  }

  /** On a shared host, another app may have the same port on another address. */
  private isOurs({ localAddress, localPort }: Pick<Row, 'localAddress' | 'localPort'>): boolean {
    const { isShared, addresses } = this.options.policy;
    if (addresses.includes(localAddress)) return true;
    if (isShared) return this.table.takesEveryAddress(localPort);
    // A local proxy passes calls on over loopback, where the pod's other programs talk to each other too.
    // Unless the app listens there, one of them may be given the app's port number to call from.
    const mayBeOutgoing = localPort >= FIRST_EPHEMERAL_PORT && !this.table.takesLoopback(localPort);
    return this.watchedPorts.includes(localPort) && !mayBeOutgoing;
  }

  private noteAwake(): void {
    const now = this.options.clock.now();
    if (now - this.awakeAt > STALL_MS) this.stalledUntil = now + BACKLOG_MS;
    this.awakeAt = now;
  }

  private readOpen(): Promise<number> {
    void this.ignored.refresh();
    return this.read(['state', 'connected', 'exclude', 'time-wait']);
  }

  /** Returns the number of sockets. */
  private async read(states: readonly string[]): Promise<number> {
    const startedAt = this.options.clock.now();
    let count = 0;
    try {
      await listSockets(['-i', ...states, this.filter], (socket) => {
        count++;
        this.record(socket, false);
      });
      this.sampleFailure = undefined;
      this.sampledAt = Math.max(this.sampledAt, startedAt);
    } catch (error) {
      this.sampleFailure = messageOf(error);
    }
    return count;
  }

  private record(socket: Socket, isClosed: boolean): Row | undefined {
    const { ownPort, outgoing, clock } = this.options;
    const { localPort, peerAddress, peerPort } = socket;
    const now = clock.now();
    const isIncoming =
      localPort < FIRST_EPHEMERAL_PORT ||
      this.table.hasListened(localPort) ||
      this.watchedPorts.includes(localPort);
    if (!isIncoming) outgoing.record(socket, isClosed, now);
    if (!isIncoming || localPort === ownPort() || (!socket.hasReceived && socket.state !== 'TIME-WAIT'))
      return;
    if (this.ownCalls.length > 0 && this.ownCalls.includes(hostPort(peerAddress, peerPort))) return;
    const isTimely = now > this.stalledUntil && now - this.awakeAt <= STALL_MS;
    return this.activity.record(socket, isClosed, now, isTimely);
  }
}
