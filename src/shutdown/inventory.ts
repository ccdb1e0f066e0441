import { registrationKey, serviceKey, uniqueBy } from '../model/names.ts';
import type { Instance, Listeners, Registration, Registry, ServiceId, World } from '../model/ports.ts';

/** Callers may still hold a registration that has gone, so it is remembered as long as a peer is. */
const REMEMBER_GONE_MS = 600_000;

interface Entry {
  readonly registration: Registration;
  goneAt?: number;
  /** Its instance has been read. */
  isNoted?: boolean;
  isDubboApplication?: boolean;
}

/** What is, or lately was, registered at the pod's addresses. */
export class Inventory {
  private readonly entries = new Map<string, Entry>();
  hasEverRegistered = false;

  constructor(private readonly world: World) {}

  get registrations(): Registration[] {
    return Array.from(this.entries.values(), ({ registration }) => registration);
  }

  get services(): ServiceId[] {
    return uniqueBy(this.registrations, serviceKey);
  }

  get appPorts(): number[] {
    return [...new Set([...this.world.policy.appPorts, ...this.registrations.map(({ port }) => port)])];
  }

  /** With no port known, whatever listens is the app. */
  async appListeners(): Promise<Listeners> {
    const ports = this.appPorts;
    const all = await this.world.traffic.listeners(ports);
    return ports.length === 0 ? all : new Map([...all].filter(([port]) => ports.includes(port)));
  }

  /** Returns what is registered now. */
  async discover(thorough: boolean, registry: Registry = this.world.registry): Promise<Registration[]> {
    if (this.world.policy.isCallerOnly) return [];
    const found = await registry.discover(thorough);
    const now = this.world.clock.now();
    for (const [key, entry] of thorough ? this.entries : []) {
      entry.goneAt ??= now;
      if (now - entry.goneAt > REMEMBER_GONE_MS) this.entries.delete(key);
    }
    for (const registration of found) {
      const key = registrationKey(registration);
      this.entries.set(key, { ...this.entries.get(key), registration, goneAt: undefined });
    }
    this.hasEverRegistered ||= found.length > 0;
    return found;
  }

  note(instance: Instance): void {
    const entry = this.entries.get(registrationKey(instance));
    if (entry) Object.assign(entry, { isNoted: true, isDubboApplication: isDubboApplication(instance) });
  }

  /** Those whose instance has not been seen yet. Discovery finds a registration before the lists show it. */
  unnoted(registrations: readonly Registration[]): Registration[] {
    return registrations.filter((registration) => !this.entries.get(registrationKey(registration))?.isNoted);
  }

  forgetNotes(): void {
    for (const entry of this.entries.values()) entry.isNoted = false;
  }

  isDubbo(registration: Registration): boolean {
    return (
      registration.service.startsWith('providers:') ||
      this.entries.get(registrationKey(registration))?.isDubboApplication === true
    );
  }
}

/** Spring Cloud's Dubbo bridge puts the same keys on an HTTP instance, whose callers do cache. */
function isDubboApplication({ metadata }: Instance): boolean {
  return 'dubbo.endpoints' in metadata && metadata['preserved.register.source'] !== 'SPRING_CLOUD';
}
