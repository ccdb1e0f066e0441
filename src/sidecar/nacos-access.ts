import { messageOf } from '../errors.ts';
import { RegistryError, type Access, type World } from '../model/ports.ts';

/** A 1.x client waits up to a minute between its tries. */
export const RESUBSCRIBE_MS = 60_000;

/** Whether Nacos would let a withdrawal through. Logs each change once. */
export class NacosAccess {
  private latest?: Access;
  private recoveredAt = -Infinity;

  constructor(private readonly world: World) {}

  /** Unset until Nacos has answered or failed once. */
  get status(): Access | undefined {
    return this.latest;
  }

  /** When it last came back. */
  get okSince(): number {
    return this.recoveredAt;
  }

  /** Nacos was away so lately that some subscribers may not be back. */
  get wasLatelyDown(): boolean {
    return this.latest === 'unreachable' || this.world.clock.now() < this.recoveredAt + RESUBSCRIBE_MS;
  }

  async check(work: Promise<unknown>): Promise<void> {
    await work.then(
      () => this.note(undefined),
      (error: unknown) => this.note(error),
    );
  }

  note(failure: unknown): void {
    const access = accessOf(failure);
    if (access === this.latest) return;
    const { log, registry, clock } = this.world;
    if (this.latest === 'unreachable') this.recoveredAt = clock.now();
    this.latest = access;
    if (access === 'ok') log.info({ access, version: registry.version }, 'Nacos is reachable');
    else log.error({ access }, `cannot withdraw: ${messageOf(failure)}`);
  }
}

export function accessOf(failure: unknown): Access {
  if (failure === undefined) return 'ok';
  return failure instanceof RegistryError ? failure.access : 'unreachable';
}
