import type { Listeners, Registration, World } from '../model/ports.ts';
import type { Registrations } from './registrations.ts';

/** A look this old still serves a decision to write. There may be thousands of writes. */
export const FRESH_MS = 20;

export type Answer = 'yes' | 'no' | 'unknown';

/** What is behind a port: the app that is being stopped, nothing, or an app that should take calls. */
export type Occupant = 'stopping' | 'nothing' | 'live' | 'unknown';

/** Answers "is this still the same app?". An app is known by the sockets on which it listens. */
export class AppWatch {
  /** Unset where the sockets cannot be listed. */
  private current?: Listeners;
  private changedAt: number;
  /** What `current` was made from. */
  private basis?: { readonly all?: Listeners; readonly ports: ReadonlySet<number> };
  private stopping: Listeners = new Map();
  private stoppingUntil = -Infinity;
  private readonly atStart: Listeners;

  constructor(
    private readonly world: World,
    private readonly registrations: Registrations,
  ) {
    this.changedAt = world.clock.now();
    this.atStart = world.traffic.listeners(0) ?? new Map();
    this.look();
  }

  /** Since when the listeners have been as they are. */
  get since(): number {
    return this.changedAt;
  }

  get listens(): Answer {
    return this.current === undefined ? 'unknown' : this.current.size > 0 ? 'yes' : 'no';
  }

  /** Those of the app that is being stopped, or else those of the present one. */
  get listeners(): Listeners {
    return this.isStopping ? this.stopping : (this.current ?? new Map());
  }

  /** From a hook until the app is overdue, whether or not it still listens. */
  get isStopping(): boolean {
    return this.world.clock.now() < this.stoppingUntil;
  }

  get overdueAt(): number {
    return this.stoppingUntil;
  }

  /** Whether the app that is or was being stopped still listens on any port. */
  get isSameApp(): Answer {
    if (this.current === undefined) return 'unknown';
    return this.stopping.keys().some((port) => this.isOld(port)) ? 'yes' : 'no';
  }

  /** Whether a socket listens that is not the stopping app's. */
  get hasSuccessor(): boolean {
    return [...(this.current?.keys() ?? [])].some((port) => !this.isOld(port));
  }

  /** Every other answer is as of the latest look. */
  look(maxAgeMs = 0): this {
    const all = this.world.traffic.listeners(maxAgeMs);
    const ports = this.registrations.ownPorts;
    if (maxAgeMs > 0 && ports === this.basis?.ports && all === this.basis.all) return this;
    this.basis = { all, ports };
    // With no port known, whatever listens is the app.
    const isKnown = (port: number): boolean => ports.size === 0 || ports.has(port) || this.stopping.has(port);
    const current = all && new Map([...all].filter(([port]) => isKnown(port)));
    if (spell(current) !== spell(this.current)) this.changedAt = this.world.clock.now();
    this.current = current;
    if (this.isStopping && this.isSameApp === 'yes') this.adoptNewPorts();
    return this;
  }

  /** Takes the app with these listeners, by default the present one, to be stopping. */
  beginStop(until: number, listeners?: Listeners): void {
    this.stopping = new Map();
    this.look();
    this.stopping = listeners ?? this.current ?? new Map();
    this.stoppingUntil = until;
    this.look();
  }

  prolongStop(until: number): void {
    this.stoppingUntil = Math.max(this.stoppingUntil, until);
  }

  endStop(): void {
    this.stoppingUntil = -Infinity;
  }

  /** An app that is still starting may open ports after its hook. A port that has a new socket is no such port. */
  adoptNewPorts(): void {
    if (!this.wasReplaced) this.stopping = new Map([...this.stopping, ...(this.current ?? [])]);
  }

  /** Whether a port of the stopping app has another socket now. */
  get wasReplaced(): boolean {
    return this.stopping.keys().some((port) => this.current?.has(port) && !this.isOld(port));
  }

  behind(registration: Registration): Occupant {
    if (this.current === undefined) return 'unknown';
    const open = this.registrations.localPorts(registration).filter((port) => this.current?.has(port));
    if (open.length === 0) return 'nothing';
    return this.isStopping && open.some((port) => this.isOld(port)) ? 'stopping' : 'live';
  }

  socketsBehind(registration: Registration): string[] {
    return this.registrations.localPorts(registration).flatMap((port) => this.current?.get(port) ?? []);
  }

  /** Whether one of these sockets was there before the sidecar. */
  predatesSidecar(sockets: readonly string[]): boolean {
    return [...this.atStart.values()].flat().some((id) => sockets.includes(id));
  }

  private isOld(port: number): boolean {
    return this.current?.get(port)?.some((id) => this.stopping.get(port)?.includes(id)) ?? false;
  }
}

function spell(listeners: Listeners | undefined): string {
  return [...(listeners?.values() ?? [])].flat().sort().join();
}
