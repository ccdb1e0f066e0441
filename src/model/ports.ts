/** What the state machine needs from the outside world. Nothing in src/sidecar does I/O of its own. */
import type { AppReport } from './app-report.ts';
import type { Schedule } from './grace-period.ts';

export interface Clock {
  /** Monotonic milliseconds. */
  now(): number;
  /** Milliseconds since the epoch, for what another process will read. */
  epoch(): number;
  /** Resolves early, and never rejects, when the signal aborts. */
  sleep(ms: number, signal?: AbortSignal): Promise<void>;
}

export interface ServiceId {
  readonly namespace: string;
  readonly group: string;
  readonly service: string;
}

export interface Registration extends ServiceId {
  readonly cluster: string;
  /** As Nacos spells it. */
  readonly ip: string;
  readonly port: number;
}

export interface Instance extends Registration {
  readonly enabled: boolean;
  readonly healthy: boolean;
  readonly ephemeral: boolean;
  readonly weight: number;
  readonly metadata: Readonly<Record<string, string>>;
}

/** The body of `POST /ack`: its sender no longer routes to this instance. */
export interface Acknowledgement extends ServiceId {
  readonly ip: string;
  readonly port: number;
}

/** The pod's registrations in one cluster of one service. One request reads them all. */
export type Batch = readonly [Registration, ...Registration[]];

/** A batch in the subscribers' view. */
export interface Sighting {
  /** In the batch's order. Set while any node still hands that registration out. */
  readonly listed: readonly (Instance | undefined)[];
  /** The addresses of the service's other instances. */
  readonly siblings: readonly string[];
  /** Those of them that can take calls. */
  readonly usable: readonly string[];
  /** Why the view may be incomplete. */
  readonly doubt?: string;
}

/** What a disable says about the app that it was made for. Format 1 of the marker has none of it. */
export interface Stamp {
  /** A socket on which that app listened. */
  readonly socket?: string;
  /** Whether the shutdown was going to end that app. */
  readonly stops?: boolean;
  /** How many registrations that app had on this port. */
  readonly services?: number;
}

export interface Mark extends Stamp {
  /** The pod's name. */
  readonly by: string;
  /** By then the shutdown is over, in milliseconds since the epoch. */
  readonly until: number;
}

/** `withdrawn` carries a sidecar's disable or its marker; `disabled` is someone else's doing. */
export type Standing =
  | { readonly kind: 'absent' }
  | { readonly kind: 'enabled' | 'disabled'; readonly instance: Instance }
  | { readonly kind: 'withdrawn'; readonly instance: Instance; readonly mark: Mark };

export interface Subscriber {
  readonly address: string;
  readonly agent: string;
  readonly isUdp: boolean;
  /**
   * Ids of the clients that are known to be behind this row: Nacos merges those with one address and agent.
   * Unset if the server does not tell. They compare only between reads of about the same time.
   */
  readonly clients?: readonly string[];
}

export interface Subscribers {
  readonly rows: readonly Subscriber[];
  /** Why the list may be partial. */
  readonly doubt?: string;
}

export const ACCESS_PROBLEMS = ['unreachable', 'bad-login', 'no-permission'] as const;
export type Access = 'ok' | (typeof ACCESS_PROBLEMS)[number];

/** A failed call to the registry. Its message holds no secret. */
export class RegistryError extends Error {
  constructor(
    readonly access: Exclude<Access, 'ok'>,
    message: string,
  ) {
    super(message);
  }
}

/** How long a write to the registry may take to show in reads. */
export const WRITE_LAG_MS = 2_000;

export interface Registry {
  /** The server's version, once seen. */
  readonly version: string | undefined;
  /** A server was named or has been found, or the pod tries to reach one. */
  readonly isInUse: boolean;
  /** Whether all subscribers of this server may depend on UDP pushes. */
  readonly pushesByUdp: boolean;
  /** Looks at the servers afresh: one may have been replaced or upgraded. */
  refresh(): Promise<void>;
  /** Unless `thorough`, a costly search that ran a moment ago is not repeated. */
  discover(thorough: boolean): Promise<Registration[]>;
  look(batch: Batch): Promise<Sighting>;
  /** In the batch's order. */
  inspect(batch: Batch): Promise<Standing[]>;
  subscribers(service: ServiceId): Promise<Subscribers>;
  /** Throws unless a write would be let in. Stores nothing. */
  proveWrite(service?: ServiceId): Promise<void>;
  disable(instance: Instance, stamp: Stamp): Promise<void>;
  /** Puts back the metadata that the disable displaced, if any. */
  keepMetadata(before: Instance, withdrawn: Instance): Promise<void>;
  /** `isSameApp`: for the app that was disabled, not for its successor. */
  enable(withdrawn: Instance, isSameApp: boolean): Promise<void>;
  /** Clears the disable of an instance that has just left, on servers where it outlives the instance. */
  free(withdrawn: Instance): Promise<void>;
  /** Whether a disable outlives its instance. */
  readonly remembersDisables: boolean;
  /** What the operator should know about how the registrations stand. */
  readonly warnings: readonly string[];
  /** The same registry, with each request waiting for its turn. */
  paced(turn: () => Promise<void>): Registry;
}

export interface Peer {
  readonly address: string;
  /** When it last sent data to each of the pod's ports. */
  readonly sentAt: ReadonlyMap<number, number>;
  /** It had a connection open in the latest sample. */
  readonly isConnected: boolean;
}

/** The ids of the sockets that listen on each port. A restarted app has new ones. */
export type Listeners = ReadonlyMap<number, readonly string[]>;

export interface Traffic {
  /** Afterwards `peers` is complete up to the moment of the call, or `doubt` is set. */
  sample(): Promise<void>;
  /** Takes a sample only if one is likely to show a new peer. Cheap enough to call every second. */
  keepUp(): Promise<void>;
  /** Before this, a known peer may have sent later than `peers` says. `sample` brings it forward. */
  readonly exactSince: number;
  /** Why some traffic may have gone unseen. */
  readonly doubt: string | undefined;
  /** When a gRPC connection from the pod to Nacos last closed. */
  readonly linkLostAt: number;
  /** Whether the pod has been seen to connect to anything. */
  readonly callsOut: boolean;
  /** On a shared address, only these ports and --app-port are watched. */
  watch(ports: readonly number[]): void;
  /** Who sent data in the last ten minutes. */
  peers(): Peer[];
  /** The peers that keep sending too little to be requests, such as a WebSocket's pings. May take seconds. */
  findPingers(ports: ReadonlySet<number>): Promise<string[]>;
  /** A node or a local proxy: several apps may be behind it, so no one of them can speak for it. */
  isRelay(address: string): boolean;
  /** Named in --ignore-peers. */
  isIgnored(address: string): boolean;
  /** Every listener but the sidecar's own, or undefined where they cannot be listed. */
  listeners(maxAgeMs: number): Listeners | undefined;
}

/** The app's readiness probe, with the kubelet's period and thresholds. */
export interface Probing {
  readonly port: number;
  readonly periodMs: number;
  readonly failures: number;
  readonly successes: number;
  /** Never rejects. `dubbo-unregistered` is a failure in the words of Dubbo's QoS. */
  readonly run: () => Promise<'pass' | 'fail' | 'dubbo-unregistered'>;
}

export interface App {
  readonly probe?: Probing;
  /** What the starter says now, if the app has one. */
  report(): AppReport | undefined;
  /** Each is present only if it is configured. */
  readonly goOffline?: () => Promise<void>;
  readonly goOnline?: () => Promise<void>;
  readonly drain?: () => Promise<unknown>;
}

/** `itself`: the address leads back to this sidecar. `silent`: nothing answers there. */
export type Declaration =
  | {
      /** Unset if it declares none. */
      readonly cacheMs?: number;
      /** Other apps may use its address. */
      readonly isShared?: boolean;
      /** Its app has the starter, which acknowledges for all services but these. */
      readonly acknowledgesExcept?: readonly string[];
    }
  | 'itself'
  | 'silent';

/** Peers that call a service without subscribing. An age, since the clocks of two nodes may differ. */
export interface PollerList extends ServiceId {
  readonly pollers: readonly { readonly address: string; readonly agoMs: number }[];
}

/** What a sidecar tells the other instances of its service. */
export interface SiblingState {
  readonly isAdmitted: boolean;
  /** Admitted, and its probe passes at this moment. */
  readonly isReady: boolean;
  /** Set from its hook on. `waiting`: it stays in Nacos, as the last instance. */
  readonly stop?: 'deciding' | 'waiting' | 'leaving';
}

/** The sidecars of other pods. */
export interface Neighbours {
  askCaller(address: string): Promise<Declaration>;
  /** `none`: no sidecar that can say is there. `silent`: no answer came in time. */
  askSibling(address: string): Promise<SiblingState | 'none' | 'silent'>;
  /** Tells a sibling ours, and returns its own if it answers. `stalled`: it is there, but gave no answer in time. */
  swapPollers(
    address: string,
    ours: PollerList,
    isPatient: boolean,
  ): Promise<PollerList | 'stalled' | undefined>;
}

/** What a restarted sidecar carries on from. Times are since the epoch. */
export interface Notes {
  readonly listeners: readonly (readonly [number, readonly string[]])[];
  readonly pollers: readonly { readonly address: string; readonly port: number; readonly at: number }[];
  /** The pod has been ready. */
  readonly wasReady?: boolean;
  readonly wasAdmitted?: boolean;
  readonly isOffline?: boolean;
  /** Set from a hook until the app has gone or is back. */
  readonly stop?: {
    readonly startedAt: number;
    readonly until: number;
    readonly isReleased: boolean;
    readonly wentOffline: boolean;
  };
}

/** Never throws: a sidecar works without notes. */
export interface Notebook {
  /** Whether it ends with the pod. If not, its notes may be those of an earlier pod at this address. */
  readonly isPodsOwn: boolean;
  read(): Notes | undefined;
  write(notes: Notes): void;
}

export interface Log {
  debug(fields: object, message: string): void;
  info(fields: object, message: string): void;
  warn(fields: object, message: string): void;
  error(fields: object, message: string): void;
}

export interface Policy extends Schedule {
  readonly podName: string;
  /** The most that a last instance waits for its replacement. Unset: as long as its hold still fits. */
  readonly replacementWaitMs?: number;
  /** From --service. */
  readonly services: readonly string[];
  /** The ports in --registers-as. */
  readonly publishedPorts: readonly number[];
  readonly appPorts: readonly number[];
  readonly addresses: readonly string[];
  /** Other apps may use the pod's addresses. */
  readonly isShared: boolean;
}

export interface World {
  readonly policy: Policy;
  readonly clock: Clock;
  readonly registry: Registry;
  readonly traffic: Traffic;
  readonly app: App;
  readonly neighbours: Neighbours;
  readonly notebook: Notebook;
  readonly log: Log;
}
