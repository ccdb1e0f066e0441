import { groupBy, uniqueBy } from '../collections.ts';
import { registrationKey, serviceKey } from '../model/names.ts';
import type { Instance, Registration, Registry, ServiceId, World } from '../model/ports.ts';
import { isDubboInterface, isDubboOnly, portsInMetadata } from './metadata.ts';

/** Callers may still hold a registration that has gone, so it is remembered as long as a peer is. */
const REMEMBER_GONE_MS = 600_000;

interface Entry {
  readonly registration: Registration;
  goneAt?: number;
  /** It was made while this sidecar watched, so it is no leftover of an earlier pod. */
  isWitnessed: boolean;
  /** Its instance has been read. */
  isNoted?: boolean;
  /** Nacos has shown it as the app registered it, or as an operator set it. */
  isShown?: boolean;
  isDubbo?: boolean;
  extraPorts?: readonly number[];
}

/** Worked out once per change, since a pod may have thousands of registrations. */
interface Index {
  readonly all: readonly Registration[];
  readonly services: readonly ServiceId[];
  readonly byService: ReadonlyMap<string, readonly Registration[]>;
  readonly byPort: ReadonlyMap<number, readonly Registration[]>;
  readonly calledPorts: ReadonlySet<number>;
  readonly ownPorts: ReadonlySet<number>;
}

/** What is, or lately was, registered at the pod's addresses. */
export class Registrations {
  private readonly entries = new Map<string, Entry>();
  private cached?: Index;
  private hasSearched = false;
  private latestNewAt?: number;

  constructor(private readonly world: World) {}

  get all(): readonly Registration[] {
    return this.index.all;
  }

  get services(): readonly ServiceId[] {
    return this.index.services;
  }

  /** The pod is known to register nothing, or shows no use of Nacos. */
  get areNone(): boolean {
    const { policy, app, registry } = this.world;
    const { registers = registry.isInUse } = app.report() ?? {};
    return policy.isCallerOnly || (this.entries.size === 0 && !registers);
  }

  /** Nacos shows a registration, and each one that the app has announced. */
  get areShown(): boolean {
    const isShown = (registration: Registration): boolean =>
      this.entries.get(registrationKey(registration))?.isShown === true;
    const announced = this.world.app.report()?.services ?? [];
    return this.all.some(isShown) && announced.every((service) => this.of(service).some(isShown));
  }

  /** When the latest was first found. Unset until the app has registered. */
  get grewAt(): number | undefined {
    return this.latestNewAt;
  }

  /** The ports on which the app takes calls: those it was given, those it registered, those in its metadata. */
  get calledPorts(): ReadonlySet<number> {
    return this.index.calledPorts;
  }

  /** Without those in its metadata, which may be another program's, such as a database proxy's. */
  get ownPorts(): ReadonlySet<number> {
    return this.index.ownPorts;
  }

  of(service: ServiceId): readonly Registration[] {
    return this.index.byService.get(serviceKey(service)) ?? [];
  }

  /** Those through which a caller may have found this local port. */
  leadingTo(port: number): readonly Registration[] {
    return this.index.byPort.get(port) ?? [];
  }

  /** Where the app listens for a registration. A published port is not open inside the container. */
  localPorts({ port }: Registration): readonly number[] {
    const { policy, traffic } = this.world;
    if (!policy.publishedPorts.includes(port)) return [port];
    const own = policy.appPorts.length > 0 ? policy.appPorts : [...(traffic.listeners(0)?.keys() ?? [])];
    return own.includes(port) || own.length === 0 ? [port] : own;
  }

  /** The same, and the ports in its metadata. */
  portsOf(registration: Registration): number[] {
    const extraPorts = this.entries.get(registrationKey(registration))?.extraPorts ?? [];
    return [...new Set([...this.localPorts(registration), ...extraPorts])];
  }

  /** Returns what is registered now. */
  async discover(thorough: boolean, registry: Registry = this.world.registry): Promise<Registration[]> {
    if (this.areNone) return [];
    const isWitness = this.hasSearched;
    const isComplete = thorough || !isWitness;
    const found = new Map((await registry.discover(isComplete)).map((each) => [registrationKey(each), each]));
    const now = this.world.clock.now();
    for (const [key, entry] of isComplete ? this.entries : []) {
      if (found.has(key)) continue;
      entry.goneAt ??= now;
      if (now - entry.goneAt > REMEMBER_GONE_MS) this.change(() => this.entries.delete(key));
    }
    for (const [key, registration] of found) {
      const entry = this.entries.get(key);
      if (entry === undefined) {
        this.change(() => this.entries.set(key, { registration, isWitnessed: isWitness }));
        this.latestNewAt = now;
      } else if (entry.goneAt !== undefined) {
        Object.assign(entry, { goneAt: undefined, isWitnessed: true, isNoted: false });
      }
    }
    this.hasSearched = true;
    return [...found.values()];
  }

  /** Only an inspection shows that the app is registered, so any other sighting leaves one due. */
  note(instance: Instance, isInspected = true): void {
    const entry = this.entries.get(registrationKey(instance));
    if (entry === undefined) return;
    const extraPorts = portsInMetadata(instance);
    if (extraPorts.join() !== (entry.extraPorts ?? []).join()) this.cached = undefined;
    Object.assign(entry, {
      isNoted: isInspected || entry.isNoted,
      isDubbo: isDubboOnly(instance),
      extraPorts,
    });
  }

  /** A marker that it shows after this is no leftover of an earlier pod. */
  noteUnmarked(registration: Registration, isPresent: boolean): void {
    const entry = this.entries.get(registrationKey(registration));
    if (entry) Object.assign(entry, { isWitnessed: true, isNoted: isPresent, isShown: isPresent });
  }

  /** Those whose instance has not been seen yet. Discovery finds a registration before the lists show it. */
  unnoted(registrations: readonly Registration[]): Registration[] {
    return registrations.filter((registration) => !this.entries.get(registrationKey(registration))?.isNoted);
  }

  forgetNotes(): void {
    for (const entry of this.entries.values()) entry.isNoted = false;
  }

  isWitnessed(registration: Registration): boolean {
    return this.entries.get(registrationKey(registration))?.isWitnessed === true;
  }

  isDubbo(registration: Registration): boolean {
    return (
      isDubboInterface(registration) || this.entries.get(registrationKey(registration))?.isDubbo === true
    );
  }

  private change(action: () => unknown): void {
    action();
    this.cached = undefined;
  }

  private get index(): Index {
    if (this.cached) return this.cached;
    const all = Array.from(this.entries.values(), ({ registration }) => registration);
    const byService = groupBy(all, serviceKey);
    const byPort = new Map<number, Registration[]>();
    for (const registration of all) {
      for (const port of this.portsOf(registration)) {
        if (!byPort.get(port)?.push(registration)) byPort.set(port, [registration]);
      }
    }
    const { appPorts } = this.world.policy;
    const calledPorts = new Set([...appPorts, ...byPort.keys()]);
    const ownPorts = new Set([...appPorts, ...all.flatMap((each) => this.localPorts(each))]);
    this.cached = { all, services: uniqueBy(all, serviceKey), byService, byPort, calledPorts, ownPorts };
    return this.cached;
  }
}
