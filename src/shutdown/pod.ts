import { Census } from './census.ts';
import { Claims } from './claims.ts';
import { Declarations } from './declarations.ts';
import { Health } from './health.ts';
import { Inventory } from './inventory.ts';
import type { Registration, Registry, Standing, World } from '../model/ports.ts';
import { inParallel } from '../waiting.ts';

/** What the sidecar knows about its pod from one shutdown to the next. */
export class Pod {
  readonly inventory: Inventory;
  readonly claims: Claims;
  readonly declarations: Declarations;
  readonly health: Health;
  /** The callers as last seen, for the gauges. A shutdown takes its own count. */
  census: Census;

  constructor(readonly world: World) {
    this.inventory = new Inventory(world);
    this.claims = new Claims(world);
    this.declarations = new Declarations(world);
    this.health = new Health(world);
    this.census = this.newCensus();
  }

  newCensus(): Census {
    return new Census(this.world, this.inventory, this.declarations);
  }

  /** Reads how a registration stands, and claims it if a sidecar has disabled it. */
  async inspect(registration: Registration, registry: Registry = this.world.registry): Promise<Standing> {
    const standing = await registry.inspect(registration);
    if (standing.kind !== 'absent') this.inventory.note(standing.instance);
    this.claims.note(registration, standing);
    return standing;
  }

  async proveWrites(): Promise<void> {
    const { services } = this.inventory;
    await inParallel(services.length > 0 ? services : [undefined], (service) =>
      this.world.registry.proveWrite(service),
    );
  }

  async askCallers(since: number): Promise<void> {
    const addresses = this.census.callers().map(({ address }) => address);
    await this.declarations.askSince(addresses, since);
  }
}
