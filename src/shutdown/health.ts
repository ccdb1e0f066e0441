import { messageOf } from '../errors.ts';
import { RegistryError, type Access, type World } from '../model/ports.ts';

/** Whether Nacos would let a withdrawal through. Logs each change once. */
export class Health {
  /** Unset until Nacos has answered or failed once. */
  access?: Access;
  /** Whether Nacos can tell if the app has registered. */
  canDiscover = true;

  constructor(private readonly world: World) {}

  async check(work: Promise<unknown>): Promise<void> {
    await work.then(
      () => this.note(undefined),
      (error: unknown) => this.note(error),
    );
  }

  note(failure: unknown): void {
    const access = accessOf(failure);
    if (access === this.access) return;
    this.access = access;
    const { log, registry } = this.world;
    if (access === 'ok') log.info({ access, version: registry.version }, 'Nacos is reachable');
    else log.error({ access }, `cannot withdraw: ${messageOf(failure)}`);
  }
}

export function accessOf(failure: unknown): Access {
  if (failure === undefined) return 'ok';
  return failure instanceof RegistryError ? failure.access : 'unreachable';
}
