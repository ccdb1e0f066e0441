import { toBatches } from '../model/names.ts';
import type { Batch, Registration, Registry, Sighting, Standing, World } from '../model/ports.ts';
import { inParallel } from '../waiting.ts';
import { AppWatch } from './app-watch.ts';
import { Callers } from './callers/callers.ts';
import { NacosAccess } from './nacos-access.ts';
import { PendingRestores } from './pending-restores.ts';
import { Readiness } from './readiness.ts';
import { Registrations } from './registrations.ts';

/** A role seldom differs from one service of an app to the next, and each proof is a request. */
const MAX_PROOFS = 200;

/** What the sidecar knows about its pod, in every state. */
export class Knowledge {
  readonly registrations: Registrations;
  readonly app: AppWatch;
  readonly restores: PendingRestores;
  readonly access: NacosAccess;
  readonly callers: Callers;
  readonly readiness: Readiness;
  private logged = new Set<string>();

  /** `mayEnable`: whether the state lets an instance back in. */
  constructor(
    readonly world: World,
    mayEnable: () => boolean,
  ) {
    this.readiness = new Readiness(world);
    this.registrations = new Registrations(world);
    this.app = new AppWatch(world, this.registrations);
    this.restores = new PendingRestores(world, this.registrations, this.app, mayEnable);
    this.access = new NacosAccess(world);
    this.callers = new Callers(world, this.registrations, this.app, this.access);
  }

  get warnings(): string[] {
    return [...this.restores.warnings, ...this.world.registry.warnings];
  }

  /** Each once, for as long as it holds. */
  logWarnings(): void {
    const { warnings } = this;
    for (const warning of warnings) if (!this.logged.has(warning)) this.world.log.warn({}, warning);
    this.logged = new Set(warnings);
  }

  /** Reads what subscribers get. */
  async look(batch: Batch): Promise<Sighting> {
    const sighting = await this.world.registry.look(batch);
    for (const instance of sighting.listed) if (instance) this.registrations.note(instance, false);
    this.callers.siblings.note(batch[0], sighting.siblings);
    return sighting;
  }

  /** Reads how registrations stand. One that a sidecar has disabled becomes a pending restore. */
  async inspect(batch: Batch, registry: Registry = this.world.registry): Promise<Standing[]> {
    const standings = await registry.inspect(batch);
    batch.forEach((registration, index) =>
      this.restores.note(registration, standings[index] ?? { kind: 'absent' }),
    );
    return standings;
  }

  inspectAll(registrations: readonly Registration[]): Promise<void> {
    return inParallel(toBatches(registrations), (batch) => this.inspect(batch));
  }

  /** An app that withdraws itself needs no write. */
  async proveWrites(): Promise<void> {
    if (this.registrations.areNone || this.world.app.report()?.withdraws) return;
    const services = this.registrations.services.slice(-MAX_PROOFS);
    await inParallel(services.length > 0 ? services : [undefined], (service) =>
      this.world.registry.proveWrite(service),
    );
  }
}
