import * as v from 'valibot';
import { groupedName } from '../model/names.ts';
import type { Instance, Registration, ServiceId } from '../model/ports.ts';
import * as shared from './api.ts';
import { Host, toInstance, type Api, type CatalogEntry } from './api.ts';
import { expect, type Params, type Send } from './transport.ts';

const ALL = 100_000;

const View = v.object({ hosts: v.array(Host) });
const Clusters = v.object({ clusters: v.array(v.object({ name: v.string() })) });
const ServiceNames = v.object({
  serviceList: v.array(v.object({ name: v.string(), groupName: v.string() })),
});
const Subscribers = v.object({
  count: v.number(),
  subscribers: v.array(
    v.object({
      ip: v.string(),
      agent: v.nullish(v.string(), ''),
      port: v.nullish(v.number()),
      addrStr: v.nullish(v.string(), ''),
      serviceName: v.string(),
    }),
  ),
});

export function serviceParams(service: ServiceId): Params {
  return { ...shared.bareParams(service), serviceName: groupedName(service) };
}

/** Nacos 1.4. Later generations build on it for as long as they serve these paths. */
export function apiV1(send: Send, named: (service: ServiceId) => Params = serviceParams): Api {
  async function inCluster(service: ServiceId, clusterName: string): Promise<Instance[]> {
    const query = { ...serviceParams(service), clusterName, pageNo: 1, pageSize: ALL };
    const answer = await send({ path: '/v1/ns/catalog/instances', query });
    if (shared.saysAbsent(answer)) return [];
    return expect(answer, v.object({ list: v.array(Host) })).list.map((host) => toInstance(service, host));
  }

  async function write(method: 'PATCH' | 'PUT', instance: Instance): Promise<void> {
    const query = { ...named(instance), ...shared.instanceParams(instance) };
    shared.expectOk(await send({ method, path: '/v1/ns/instance', query }));
  }

  return {
    writes: 'in-place',
    peerRowCap: 1000,

    async view(registration: Registration) {
      const query = { ...named(registration), healthyOnly: false };
      const { hosts } = expect(await send({ path: '/v1/ns/instance/list', query }), View);
      return hosts.map((host) => toInstance(registration, host));
    },

    details: ([first]) => inCluster(first, first.cluster),

    async instancesOf(service) {
      const answer = await send({ path: '/v1/ns/catalog/service', query: serviceParams(service) });
      if (shared.saysAbsent(answer)) return [];
      const { clusters } = expect(answer, Clusters);
      return (await Promise.all(clusters.map(({ name }) => inCluster(service, name)))).flat();
    },

    async subscribers(service, page, aggregation) {
      const query = { ...named(service), ...page, aggregation };
      const body = expect(
        await send({ path: '/v1/ns/service/subscribers', query, asksPeers: aggregation }),
        Subscribers,
      );
      const rows = body.subscribers
        // The server matches names by substring.
        .filter(({ serviceName }) => [service.service, groupedName(service)].includes(serviceName))
        // Nacos 1.4 shows the port only in `addrStr`.
        .map(({ ip, agent, port, addrStr }) => shared.toSubscriber(ip, agent, port ?? portIn(addrStr)));
      return { rows, total: body.count };
    },

    patch: (instance) => write('PATCH', instance),
    put: (instance) => write('PUT', instance),

    async emptyWrite(service) {
      shared.expectInvalid(await send({ method: 'PATCH', path: '/v1/ns/instance', query: named(service) }));
    },

    async members() {
      const answer = await send({ path: '/v1/core/cluster/nodes' });
      return expect(answer, v.object({ data: v.array(shared.Member) })).data;
    },

    async namespaces() {
      const { data } = expect(await send({ path: '/v1/console/namespaces' }), shared.Namespaces);
      return data.map(({ namespace }) => namespace);
    },

    catalog: (namespace, page, ip) =>
      ip === undefined
        ? // This listing alone counts its pages from 0.
          readCatalog(send, namespace, { ...page, pageNo: page.pageNo - 1, withInstances: true })
        : readCatalog(send, namespace, { ...page, instance: ip }),
  };
}

function portIn(address: string): number | undefined {
  return Number(/:(\d+)$/.exec(address)?.[1]) || undefined;
}

export async function readCatalog(send: Send, namespace: string, params: Params): Promise<CatalogEntry[]> {
  const answer = await send({
    path: '/v1/ns/catalog/services',
    query: { namespaceId: namespace, ...params },
  });
  const body = expect(answer, v.union([v.array(shared.ServiceWithHosts), ServiceNames]));
  if (Array.isArray(body)) return body.map((row) => shared.toCatalogEntry(namespace, row));
  return body.serviceList.map(({ name, groupName }) => ({
    service: { namespace, group: groupName, service: name },
  }));
}
