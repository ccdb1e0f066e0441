import type { Registration, ServiceId } from './ports.ts';

/** A registry that the app uses, from its own resolved settings. */
export interface AppRegistry {
  readonly servers: readonly URL[];
  readonly namespace: string;
  readonly username?: string;
  readonly password?: string;
  readonly accessKey?: string;
  readonly secretKey?: string;
}

/** What the starter in the app tells its sidecar. A field that is unset is not known yet. */
export interface AppReport {
  readonly registries: readonly AppRegistry[];
  readonly registers?: boolean;
  readonly services: readonly (ServiceId & Partial<Pick<Registration, 'ip' | 'port'>>)[];
  /** Spring is ready, runners included. */
  readonly isReady?: boolean;
  /** The app registers `services` only while it is admitted. */
  readonly withdraws: boolean;
  /** As a caller, the app acknowledges removals, except those of the services in `silentFor`. */
  readonly acknowledges: boolean;
  readonly silentFor: readonly string[];
  /** Whether this peer has only ever scraped or probed this port. */
  isObserver(address: string, port: number): boolean;
}
