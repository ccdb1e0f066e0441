import * as v from 'valibot';
import { DEFAULT_CLUSTER } from '../model/names.ts';
import type { Batch, Instance, Registration, ServiceId, Subscriber } from '../model/ports.ts';
import type { Throwaway } from './throwaway.ts';
import { expect, unexpected, type Answer, type Params } from './transport.ts';

/** One node's HTTP API. Each generation of Nacos has its own adapter. */
export interface Api {
  /** `override`: a write is a layer over the registration, and outlives it. `in-place`: it edits the instance. */
  readonly writes: 'override' | 'in-place';
  /** The most subscribers that a node takes from each of its peers. Unset if it may not ask them at all. */
  readonly peerRowCap?: number;
  /** What subscribers get. */
  view(registration: Registration): Promise<Instance[]>;
  /** The instances, also those that are disabled. It may include others of the cluster. */
  details(batch: Batch): Promise<Instance[]>;
  /** All of a service's instances. Some servers show a disabled one only if it is at one of `addresses`. */
  instancesOf(service: ServiceId, addresses?: readonly Address[]): Promise<Instance[]>;
  subscribers(service: ServiceId, page: Page, fromAllNodes: boolean): Promise<SubscriberPage>;
  /** Writes `enabled`, `weight` and `metadata`. Refused for an absent instance. */
  patch(instance: Instance): Promise<void>;
  /** The same, but taken for an absent instance too. */
  put(instance: Instance): Promise<void>;
  /** A write that names no instance, so it is refused, but only after the permission check. */
  emptyWrite(service: ServiceId): Promise<void>;
  /** The state of each member of the cluster. */
  members(): Promise<Member[]>;
  namespaces(): Promise<string[]>;
  /** One page of a namespace. With `ip`, a server that can leaves out the services that lack it. */
  catalog(namespace: string, page: Page, ip?: string): Promise<CatalogEntry[]>;
  readonly throwaway?: Throwaway;
  readonly clients?: {
    list(namespace: string): Promise<string[]>;
    published(clientId: string, namespace: string): Promise<Registration[]>;
    /** Whether `subscribed` answers only for one address at a time. */
    readonly needsAddress: boolean;
    /** The gRPC subscribers that are connected to this node. */
    subscribed(service: ServiceId, address?: string): Promise<SubscribedClient[]>;
  };
}

export interface SubscribedClient {
  readonly id: string;
  /** As the client reports it. */
  readonly address: string;
  readonly agent?: string;
}

export type Address = Pick<Registration, 'ip' | 'port'>;

export interface Page {
  /** From 1. */
  readonly pageNo: number;
  readonly pageSize: number;
}

export interface SubscriberPage {
  readonly rows: Subscriber[];
  /** Counts rows of services with similar names too. */
  readonly total: number;
}

export interface CatalogEntry {
  readonly service: ServiceId;
  /** Unset if the server only lists names. */
  readonly instances?: Instance[];
}

export const Host = v.object({
  ip: v.string(),
  port: v.number(),
  clusterName: v.nullish(v.string()),
  enabled: v.nullish(v.boolean(), true),
  healthy: v.nullish(v.boolean()),
  /** The catalog's word for `healthy`. */
  valid: v.nullish(v.boolean()),
  ephemeral: v.nullish(v.boolean(), true),
  weight: v.number(),
  metadata: v.nullish(v.record(v.string(), v.nullable(v.string(), '')), {}),
});

export const Member = v.object({
  state: v.string(),
  extendInfo: v.nullish(v.object({ version: v.nullish(v.string()) })),
});
export type Member = v.InferOutput<typeof Member>;

export const ServiceWithHosts = v.object({
  serviceName: v.string(),
  groupName: v.string(),
  clusterMap: v.nullish(v.record(v.string(), v.object({ hosts: v.nullish(v.array(Host), []) })), {}),
});

/** A batch registration has no address here before Nacos 2.3.2. */
export const PublishedAddress = v.nullish(
  v.object({
    ip: v.nullish(v.string(), ''),
    port: v.nullish(v.number(), 0),
    cluster: v.nullish(v.string()),
    clusterName: v.nullish(v.string()),
  }),
  {},
);

export const Namespaces = v.object({ data: v.array(v.object({ namespace: v.nullish(v.string(), '') })) });

/** The envelope of the v2 and v3 APIs. */
export function wrapped<T>(data: v.GenericSchema<unknown, T>): v.GenericSchema<unknown, T> {
  return v.pipe(
    v.object({ code: v.literal(0), data }),
    v.transform((body) => body.data as T),
  );
}

export function toInstance(
  { namespace, group, service }: ServiceId,
  { clusterName, healthy, valid, ...host }: v.InferOutput<typeof Host>,
  cluster: string = clusterName ?? DEFAULT_CLUSTER,
): Instance {
  return { namespace, group, service, cluster, healthy: healthy ?? valid ?? true, ...host };
}

export function toCatalogEntry(namespace: string, row: v.InferOutput<typeof ServiceWithHosts>): CatalogEntry {
  const service = { namespace, group: row.groupName, service: row.serviceName };
  const instances = Object.entries(row.clusterMap).flatMap(([cluster, { hosts }]) =>
    hosts.map((host) => toInstance(service, host, cluster)),
  );
  return { service, instances };
}

export function toRegistration(
  service: ServiceId,
  { ip, port, cluster, clusterName }: v.InferOutput<typeof PublishedAddress>,
): Registration {
  return { ...service, ip, port, cluster: cluster ?? clusterName ?? DEFAULT_CLUSTER };
}

/** gRPC subscribers have port 0. Any other has a UDP port of its own, which tells it from its neighbours. */
export function toSubscriber(address: string, agent: string, port: number | undefined): Subscriber {
  return { address, agent, isUdp: port !== 0, ...(port && { clients: [`${address}:${port}`] }) };
}

/** For each registration its instance, if that is among these. */
export function findEach(instances: readonly Instance[], batch: Batch): (Instance | undefined)[] {
  const keyOf = ({ ip, port, cluster }: Registration): string => `${ip} ${port} ${cluster}`;
  const byKey = new Map(instances.map((instance) => [keyOf(instance), instance]));
  return batch.map((registration) => byKey.get(keyOf(registration)));
}

export async function detailOf(api: Api, registration: Registration): Promise<Instance | undefined> {
  return findEach(await api.details([registration]), [registration])[0];
}

/** A service by its own name, where the v1 API has `group@@name`. */
export function bareParams({ namespace, group, service }: ServiceId): Params {
  return { namespaceId: namespace, groupName: group, serviceName: service };
}

/** Always in full: Nacos fills in weight 1 and the default cluster for what a write leaves out. */
export function instanceParams({
  ip,
  port,
  cluster,
  weight,
  enabled,
  ephemeral,
  metadata,
}: Instance): Params {
  return { ip, port, clusterName: cluster, weight, enabled, ephemeral, metadata: JSON.stringify(metadata) };
}

/** A bare 404 may come from a proxy or a removed API, so only Nacos's own words count as "gone". */
export function saysAbsent({ status, text }: Answer): boolean {
  return [400, 404, 500].includes(status) && / is not found!|service not found/.test(text);
}

/** A client may disconnect between the list of clients and the question about it. */
export function saysClientGone({ status, text }: Answer): boolean {
  return status === 404 && /"code":\s*20004/.test(text);
}

export function expectOk(answer: Answer): void {
  expect(answer, v.union([v.literal('ok'), wrapped(v.literal('ok'))]));
}

/** Some versions answer a missing parameter with 500. */
export function expectInvalid(answer: Answer): void {
  const isInvalid = answer.status === 400 || (answer.status === 500 && /\bip\b/i.test(answer.text));
  if (!isInvalid) throw unexpected(answer);
}
