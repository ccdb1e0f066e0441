import type * as port from '../model/ports.ts';
import type { Instance, Registration, ServiceId, Standing } from '../model/ports.ts';
import { findIn, type Api, type Member } from './api.ts';
import type { Answers, Cluster } from './cluster.ts';
import type { Discovery } from './discovery.ts';
import { withEmptyNamespace } from './empty-namespace.ts';
import { displacedKeys, markerOf, metadataToWrite, restored, type Marker } from './marker.ts';
import type { Turn } from './node.ts';
import { firstPermitted } from './permitted.ts';
import { spellingsOfService } from './spelling.ts';
import { readSubscribers } from './subscribers.ts';

const MEMBERS_MAX_AGE_MS = 2_000;

export interface RegistryParts {
  readonly cluster: Cluster;
  readonly discovery: Discovery;
  readonly clock: port.Clock;
  readonly newMarker: () => Marker;
  /** What to prove the permission on before anything is registered, if the settings say. */
  readonly expectedService?: ServiceId;
}

/** What a registry shares with its `paced` copies. */
interface Memory {
  members?: { readonly list: Promise<Member[] | undefined>; readonly askedAt: number };
}

export class NacosRegistry implements port.Registry {
  constructor(
    private readonly parts: RegistryParts,
    private readonly turn?: Turn,
    private readonly memory: Memory = {},
  ) {}

  get version(): string | undefined {
    return this.versions[0];
  }

  get pushesByUdp(): boolean {
    return this.versions.some((version) => !isAtLeast2(version));
  }

  get remembersDisables(): boolean {
    return this.versions.some(isAtLeast2);
  }

  paced(turn: Turn): port.Registry {
    return new NacosRegistry(this.parts, turn, this.memory);
  }

  refresh(): Promise<void> {
    return this.parts.cluster.refresh();
  }

  discover(thorough: boolean): Promise<Registration[]> {
    const effort = this.turn ? 'idle' : thorough ? 'thorough' : 'routine';
    return this.any((api) => this.parts.discovery.find(api, effort));
  }

  async look(registration: Registration): Promise<port.Sighting> {
    const { values, doubt } = await this.all(async (api) => {
      const view = await api.view(registration);
      const isOther = ({ ip, port }: Instance): boolean =>
        ip !== registration.ip || port !== registration.port;
      return {
        listed: findIn(view, registration),
        hasOthers: view.some((each) => isOther(each) && each.healthy && each.weight > 0),
      };
    });
    return {
      listed: values.find(({ listed }) => listed)?.listed,
      isLast: !values.some(({ hasOthers }) => hasOthers),
      doubt,
    };
  }

  async inspect(registration: Registration): Promise<Standing> {
    const { values } = await this.all((api) => api.detail(registration));
    // While nodes disagree, the disable is what must not be forgotten.
    const instance = values.find((each) => each?.enabled === false) ?? values.find(Boolean);
    if (instance === undefined) return { kind: 'absent' };
    // The console copies the marker when an operator enables. Left there, it would make their next disable ours.
    if (markerOf(instance) !== undefined) return { kind: 'withdrawn', instance };
    return { kind: instance.enabled ? 'enabled' : 'disabled', instance };
  }

  async subscribers(service: ServiceId): Promise<port.Subscribers> {
    return readSubscribers(this.parts.cluster, service, await this.members(), this.turn);
  }

  async proveWrite(service?: ServiceId): Promise<void> {
    const { expectedService } = this.parts;
    const candidates = service ? [service] : expectedService ? spellingsOfService(expectedService) : [];
    if (candidates.length > 0)
      await this.any((api) => firstPermitted(candidates, (each) => api.emptyWrite(each)));
  }

  disable(instance: Instance): Promise<void> {
    return this.writeDisable(instance, this.parts.newMarker());
  }

  async keepMetadata(
    before: Instance,
    withdrawn: Instance,
    wasRestarted: () => Promise<boolean>,
  ): Promise<void> {
    const keep = displacedKeys(before, withdrawn);
    if (keep.length === 0 || (await wasRestarted())) return;
    await this.writeDisable(before, { ...this.parts.newMarker(), keep });
  }

  async enable(withdrawn: Instance): Promise<void> {
    await this.any((api) => api.patch(restored(withdrawn, api.writes === 'override')));
  }

  free(withdrawn: Instance): Promise<void> {
    return this.any(async (api) => {
      // Any other server would register the instance anew.
      if (api.writes === 'override') await api.put(restored(withdrawn, true));
    });
  }

  private writeDisable(instance: Instance, marker: Marker): Promise<void> {
    return this.any((api) => {
      const metadata = metadataToWrite(instance, api.writes === 'override', marker.keep, marker);
      return api.patch({ ...instance, enabled: false, metadata });
    });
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

function isAtLeast2(version: string): boolean {
  return parseInt(version) >= 2;
}
