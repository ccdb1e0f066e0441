import { identify, registrationKey } from '../model/names.ts';
import type { Instance, Registration, Standing, World } from '../model/ports.ts';
import { inParallel } from '../waiting.ts';

/** How long a write may take to show in reads. */
export const WRITE_LAG_MS = 2_000;
/** Nacos deletes a disable 60 s after its instance left. A write after that would stay for ever. */
const FREE_WITHIN_MS = 55_000;
/** How long registrations are read again after a sign that more disables may turn up. */
const WARY_MS = 60_000;

/** What is behind a port: the app that is being stopped, nothing, or an app that should take calls. */
export type Fate = 'stopping' | 'gone' | 'live';

interface Claim {
  instance: Instance;
  /** When it was last seen registered. */
  presentAt: number;
  disabledAt?: number;
  enabledAt?: number;
}

/** The disables that a sidecar made and that this one has yet to undo. */
export class Claims {
  private readonly claims = new Map<string, Claim>();
  /** Until then, more disables may turn up: one was inherited, given up, or may yet land. */
  waryUntil = -Infinity;
  private mayLandLate = false;

  constructor(private readonly world: World) {}

  get instances(): Instance[] {
    return Array.from(this.claims.values(), ({ instance }) => instance);
  }

  has(registration: Registration): boolean {
    return this.claims.has(registrationKey(registration));
  }

  /** Claims also when the write fails: it may have landed all the same. */
  async disable(instance: Instance): Promise<void> {
    const claim: Claim = { instance, presentAt: this.world.clock.now(), disabledAt: Infinity };
    this.claims.set(registrationKey(instance), claim);
    const startedAt = this.world.clock.now();
    await this.world.registry.disable(instance).finally(() => {
      claim.disabledAt = this.world.clock.now();
      // A slow write may still sit in a node that hangs, and land after the restore.
      this.mayLandLate ||= claim.disabledAt - startedAt > WRITE_LAG_MS;
    });
  }

  note(registration: Registration, standing: Standing): void {
    if (standing.kind === 'absent') return;
    const key = registrationKey(registration);
    const now = this.world.clock.now();
    const claim = this.claims.get(key);
    if (standing.kind !== 'withdrawn') {
      if (now - (claim?.disabledAt ?? -Infinity) > WRITE_LAG_MS) this.end(registration);
    } else if (claim) {
      Object.assign(claim, { instance: standing.instance, presentAt: now });
    } else {
      this.claims.set(key, { instance: standing.instance, presentAt: now });
      this.waryUntil = now + WARY_MS;
    }
  }

  /** One round of undoing. A claim ends only when a read-back shows that, or its instance has left. */
  async restore(fateOf: (port: number) => Fate, reason: string, signal: AbortSignal): Promise<void> {
    const { registry, log } = this.world;
    const due = [...this.claims.values()].filter(({ instance }) => fateOf(instance.port) !== 'stopping');
    const enabled: Registration[] = [];
    const freed: Registration[] = [];
    await inParallel(due, async (claim) => {
      const registration = identify(claim.instance);
      const standing = await registry.inspect(registration);
      if (signal.aborted) return;
      this.note(registration, standing);
      if (standing.kind === 'absent') {
        if (await this.free(claim)) freed.push(registration);
      } else if (standing.kind === 'withdrawn' && fateOf(registration.port) === 'live') {
        if (await this.enable(claim)) enabled.push(registration);
      }
    }).finally(() => {
      const logRestored = (registrations: Registration[], why: string): void => {
        if (registrations.length > 0)
          log.info({ event: 'restored', reason: why, registrations }, `restored: ${why}`);
      };
      logRestored(enabled, reason);
      logRestored(freed, 'the instance has left, so its address is free for the next one');
    });
  }

  private async enable(claim: Claim): Promise<boolean> {
    const { clock, registry } = this.world;
    if (clock.now() - (claim.enabledAt ?? -Infinity) < WRITE_LAG_MS) return false;
    await registry.enable(claim.instance);
    claim.enabledAt = clock.now();
    return true;
  }

  private async free(claim: Claim): Promise<boolean> {
    const { clock, registry } = this.world;
    const isInTime = clock.now() - claim.presentAt < FREE_WITHIN_MS;
    const writes = registry.remembersDisables && isInTime;
    if (writes) await registry.free(claim.instance);
    this.end(claim.instance, !isInTime);
    return writes;
  }

  private end(registration: Registration, isGivenUp = false): void {
    if (!this.claims.delete(registrationKey(registration))) return;
    if (isGivenUp || this.mayLandLate) this.waryUntil = this.world.clock.now() + WARY_MS;
    this.mayLandLate &&= this.claims.size > 0;
  }
}
