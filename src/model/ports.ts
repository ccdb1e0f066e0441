/** What a shutdown needs from the outside world. Nothing in this folder does I/O of its own. */

export interface Clock {
  /** Monotonic milliseconds. */
  now(): number;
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

/** A registration in the subscribers' view. */
export interface Sighting {
  /** Set while any node still hands it out. */
  readonly listed?: Instance;
  /** No other instance of the service can take calls. */
  readonly isLast: boolean;
  /** Why the view may be incomplete. */
  readonly doubt?: string;
}

/** `withdrawn` carries a sidecar's disable or its marker; `disabled` is someone else's doing. */
export type Standing =
  | { readonly kind: 'absent' }
  | { readonly kind: 'enabled' | 'withdrawn' | 'disabled'; readonly instance: Instance };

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

export interface Registry {
  /** The server's version, once seen. */
  readonly version: string | undefined;
  /** Whether all subscribers of this server may depend on UDP pushes. */
  readonly pushesByUdp: boolean;
  /** Looks at the servers afresh: one may have been replaced or upgraded. */
  refresh(): Promise<void>;
  /** Unless `thorough`, a costly search that ran a moment ago is not repeated. */
  discover(thorough: boolean): Promise<Registration[]>;
  look(registration: Registration): Promise<Sighting>;
  inspect(registration: Registration): Promise<Standing>;
  subscribers(service: ServiceId): Promise<Subscribers>;
  /** Throws unless a write would be let in. Stores nothing. */
  proveWrite(service?: ServiceId): Promise<void>;
  disable(instance: Instance): Promise<void>;
  /** Puts back the metadata that the disable displaced, if any. A restarted app's differs for its own reasons. */
  keepMetadata(before: Instance, withdrawn: Instance, wasRestarted: () => Promise<boolean>): Promise<void>;
  enable(withdrawn: Instance): Promise<void>;
  /** Clears the disable of an instance that has just left, on servers where it outlives the instance. */
  free(withdrawn: Instance): Promise<void>;
  /** Whether a disable outlives its instance. */
  readonly remembersDisables: boolean;
  /** The same registry, with each request waiting for its turn. */
  paced(turn: () => Promise<void>): Registry;
}

export interface Peer {
  readonly address: string;
  readonly ports: ReadonlySet<number>;
  readonly lastSentAt: number;
  /** Several apps may be behind this address, so no one of them can speak for it. */
  readonly isNode: boolean;
  /** Named in --ignore-peers. */
  readonly isIgnored: boolean;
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
  /** Who sent data to these ports in the last ten minutes. */
  peers(ports: readonly number[]): Peer[];
  /** Every listener but the sidecar's own. Where they cannot be listed, tries these ports. */
  listeners(ports: readonly number[]): Promise<Listeners>;
}

export interface App {
  /** Each is present only if it is configured. */
  readonly goOffline?: () => Promise<void>;
  readonly goOnline?: () => Promise<void>;
  readonly drain?: () => Promise<unknown>;
}

/** The cache time that a caller's sidecar declares, `none` if it answers otherwise, `silent` if it does not. */
export type AskCaller = (address: string) => Promise<number | 'none' | 'silent'>;

export interface Log {
  debug(fields: object, message: string): void;
  info(fields: object, message: string): void;
  warn(fields: object, message: string): void;
  error(fields: object, message: string): void;
}

export interface Policy {
  readonly gracePeriodMs: number;
  readonly drainTimeMs: number;
  readonly minHoldMs: number;
  readonly quietMs: number;
  readonly callerCacheMs?: number;
  readonly isCallerOnly: boolean;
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
  readonly askCaller: AskCaller;
  readonly log: Log;
}
