import type * as port from '../model/ports.ts';
import type { Batch, Instance, Registration, ServiceId, Standing } from '../model/ports.ts';
import type { Aliases } from './aliases.ts';
import { findEach, type Api, type Member } from './api.ts';
import type { Answers, Cluster } from './cluster.ts';
import type { Discovery } from './discovery.ts';
import { withEmptyNamespace } from './empty-namespace.ts';
import type { Locator } from './locator.ts';
import { disabled, displacedKeys, markerOf, restored, type Marker } from './marker.ts';
import type { Turn } from './node.ts';
import { OwnValues } from './own-values.ts';
import { firstPermitted } from './permitted.ts';
import { spellingsOfService } from './spelling.ts';
import { readSubscribers } from './subscribers.ts';

const MEMBERS_MAX_AGE_MS = 2_000;

export interface RegistryParts {
  readonly cluster: Cluster;
  readonly discovery: Discovery;
  readonly aliases: Aliases;
  readonly locator: Locator;
  readonly clock: port.Clock;
  readonly newMarker: (stamp: port.Stamp) => Marker;
  /** What to prove the permission on before anything is registered, if the settings say. */
  readonly expectedService?: ServiceId;
}

/** What a registry shares with its `paced` copies. */
interface Memory {
  readonly ownValues: OwnValues;
  members?: { readonly list: Promise<Member[] | undefined>; readonly askedAt: number };
}

export class NacosRegistry implements port.Registry {
  constructor(
    private readonly parts: RegistryParts,
    private readonly turn?: Turn,
    private readonly memory: Memory = { ownValues: new OwnValues(parts.cluster, parts.clock) },
  ) {}

  get version(): string | undefined {
    return this.versions[0];
  }

  get isInUse(): boolean {
    return this.parts.locator.isInUse;
  }

  get pushesByUdp(): boolean {
    return this.versions.some((version) => !isAtLeast2(version));
  }

  get remembersDisables(): boolean {
    return this.versions.some(isAtLeast2);
  }

  get warnings(): string[] {
    return [...this.parts.aliases.warnings, ...this.memory.ownValues.warnings];
  }

  paced(turn: Turn): port.Registry {
    return new NacosRegistry(this.parts, turn, this.memory);
  }

  async refresh(): Promise<void> {
    await Promise.all([this.parts.cluster.refresh(), this.parts.aliases.check()]);
  }

  async discover(thorough: boolean): Promise<Registration[]> {
    await Promise.all([this.parts.aliases.check(), this.parts.locator.search()]);
    const effort = this.turn ? 'idle' : thorough ? 'thorough' : 'routine';
    return this.any((api) => this.parts.discovery.find(api, effort));
  }

  async look(batch: Batch): Promise<port.Sighting> {
    const { values: views, doubt } = await this.all((api) => api.view(batch[0]));
    const own = new Set(batch.map(({ ip, port }) => `${ip} ${port}`));
    const others = views.flat().filter(({ ip, port }) => !own.has(`${ip} ${port}`));
    const listed = findEach(views.flat(), batch);
    for (const instance of listed) if (instance) this.memory.ownValues.noteEnabled(instance);
    return {
      listed,
      siblings: [...new Set(others.map(({ ip }) => ip))],
      usable: [...new Set(others.filter(({ healthy, weight }) => healthy && weight > 0).map(({ ip }) => ip))],
      doubt,
    };
  }

  async inspect(batch: Batch): Promise<Standing[]> {
    const { values } = await this.all(async (api) => findEach(await api.details(batch), batch));
    const standings = batch.map((_, index) => standingOf(values.map((instances) => instances[index])));
    for (const standing of standings) {
      if (standing.kind === 'enabled') this.memory.ownValues.noteEnabled(standing.instance);
    }
    return standings;
  }

  async subscribers(service: ServiceId): Promise<port.Subscribers> {
    const { rows, doubt } = await readSubscribers(
      this.parts.cluster,
      service,
      await this.members(),
      this.turn,
    );
    return { rows, doubt: doubt ?? this.parts.locator.doubt };
  }

  async proveWrite(service?: ServiceId): Promise<void> {
    const { expectedService } = this.parts;
    const candidates = service ? [service] : expectedService ? spellingsOfService(expectedService) : [];
    if (candidates.length > 0)
      await this.any((api) => firstPermitted(candidates, (each) => api.emptyWrite(each)));
  }

  async disable(instance: Instance, stamp: port.Stamp): Promise<void> {
    this.parts.aliases.refuseShared(instance.ip);
    await this.memory.ownValues.beforeDisable(instance);
    await this.writeDisable(instance, this.parts.newMarker(stamp));
  }

  async keepMetadata(before: Instance, withdrawn: Instance): Promise<void> {
    const [keep, marker] = [displacedKeys(before, withdrawn), markerOf(withdrawn)];
    if (keep.length > 0 && marker) await this.writeDisable(before, { ...marker, keep });
  }

  async enable(withdrawn: Instance, isSameApp: boolean): Promise<void> {
    if (this.remembersDisables)
      await this.memory.ownValues.beforeEnable(restored(withdrawn, true), isSameApp);
    await this.any((api) => api.patch(restored(withdrawn, api.writes === 'override', isSameApp)));
  }

  free(withdrawn: Instance): Promise<void> {
    return this.any(async (api) => {
      // Any other server would register the instance anew.
      if (api.writes !== 'override') return;
      const written = restored(withdrawn, true);
      this.memory.ownValues.noteFreed(written);
      await api.put(written);
    });
  }

  private writeDisable(instance: Instance, marker: Marker): Promise<void> {
    return this.any((api) => api.patch(disabled(instance, api.writes === 'override', marker)));
  }

  /** One read serves all the services of a pod. An idle sidecar makes do with the last one. */
  private members(): Promise<Member[] | undefined> | undefined {
    const { memory, parts } = this;
    const now = parts.clock.now();
    if (!this.turn && now - (memory.members?.askedAt ?? -Infinity) > MEMBERS_MAX_AGE_MS) {
      memory.members = { list: this.any((api) => api.members().catch(() => undefined)), askedAt: now };
    }
    return memory.members?.list.catch(() => undefined);
  }

  private get versions(): string[] {
    return this.parts.cluster.nodes.flatMap(({ version }) => version ?? []);
  }

  private any<T>(work: (api: Api) => Promise<T>): Promise<T> {
    return this.parts.cluster.any((api) => work(this.extend(api)), this.turn);
  }

  private async all<T>(work: (api: Api) => Promise<T>): Promise<Answers<T>> {
    return this.turn
      ? { values: [await this.any(work)] }
      : this.parts.cluster.all((api) => work(this.extend(api)));
  }

  private extend(api: Api): Api {
    return withEmptyNamespace(api, () => this.parts.discovery.askClients(api));
  }
}

/** From what each node says. */
function standingOf(answers: readonly (Instance | undefined)[]): Standing {
  // While nodes disagree, the disable is what must not be forgotten.
  const instance = answers.find((each) => each?.enabled === false) ?? answers.find(Boolean);
  if (instance === undefined) return { kind: 'absent' };
  // The console copies the marker when an operator enables. Left there, it would make their next disable ours.
  const mark = markerOf(instance);
  if (mark) return { kind: 'withdrawn', instance, mark };
  return { kind: instance.enabled ? 'enabled' : 'disabled', instance };
}

function isAtLeast2(version: string): boolean {
  return parseInt(version) >= 2;
}
