import * as v from 'valibot';
import type { Instance, ServiceId } from '../model/ports.ts';
import * as shared from './api.ts';
import { bareParams, Host, toInstance, wrapped, type Api } from './api.ts';
import { portForAnotherOwner } from './owner.ts';
import { expect, type Send } from './transport.ts';

const Hosts = wrapped(v.array(Host));
const Clusters = wrapped(v.object({ clusterMap: v.nullish(v.record(v.string(), v.unknown()), {}) }));
const Catalog = wrapped(v.object({ pageItems: v.array(shared.ServiceWithHosts) }));
const Subscribers = wrapped(
  v.object({
    totalCount: v.number(),
    pageItems: v.array(v.object({ ip: v.string(), port: v.number(), agent: v.nullish(v.string(), '') })),
  }),
);
const Published = wrapped(
  v.array(
    v.object({
      namespaceId: v.string(),
      groupName: v.string(),
      serviceName: v.string(),
      publisherInfo: shared.PublishedAddress,
    }),
  ),
);
const Subscribed = wrapped(
  v.array(v.object({ clientId: v.string(), address: v.string(), agent: v.nullish(v.string(), '') })),
);

/** Nacos 3. It uses no v1 or v2 path, since 3.2 has removed them. */
export function apiV3(send: Send): Api {
  async function inCluster(service: ServiceId, clusterName: string): Promise<Instance[]> {
    const answer = await send({
      path: '/v3/admin/ns/instance/list',
      query: { ...bareParams(service), clusterName },
    });
    return shared.saysAbsent(answer) ? [] : expect(answer, Hosts).map((host) => toInstance(service, host));
  }

  async function write(path: string, instance: Instance): Promise<void> {
    const query = { ...bareParams(instance), ...shared.instanceParams(instance) };
    const answer = await send({ method: 'PUT', path, query });
    if (answer.status !== 500) return shared.expectOk(answer);
    // The owner may be lost, which the others take up to 20 s to notice (alibaba/nacos#15262). Any node can store it.
    const port = portForAnotherOwner(instance);
    shared.expectOk(await send({ method: 'PUT', path, query: { ...query, port } }));
  }

  return {
    writes: 'override',
    peerRowCap: 100,

    async view(registration) {
      // Up to 3.1, no cluster means the default one rather than all.
      const query = { ...bareParams(registration), clusterName: registration.cluster };
      const hosts = expect(await send({ path: '/v3/client/ns/instance/list', query }), Hosts);
      return hosts.map((host) => toInstance(registration, host));
    },

    details: ([first]) => inCluster(first, first.cluster),

    async instancesOf(service) {
      const answer = await send({ path: '/v3/admin/ns/service', query: bareParams(service) });
      if (shared.saysAbsent(answer)) return [];
      const clusters = Object.keys(expect(answer, Clusters).clusterMap);
      return (await Promise.all(clusters.map((cluster) => inCluster(service, cluster)))).flat();
    },

    async subscribers(service, page, aggregation) {
      const query = { ...bareParams(service), ...page, aggregation };
      const body = expect(
        await send({ path: '/v3/admin/ns/service/subscribers', query, asksPeers: aggregation }),
        Subscribers,
      );
      const rows = body.pageItems.map(({ ip, agent, port }) => shared.toSubscriber(ip, agent, port));
      return { rows, total: body.totalCount };
    },

    patch: (instance) => write('/v3/admin/ns/instance/partial', instance),
    put: (instance) => write('/v3/admin/ns/instance', instance),

    async emptyWrite(service) {
      const query = bareParams(service);
      shared.expectInvalid(await send({ method: 'PUT', path: '/v3/admin/ns/instance/partial', query }));
    },

    async members() {
      return expect(
        await send({ path: '/v3/admin/core/cluster/node/list' }),
        wrapped(v.array(shared.Member)),
      );
    },

    async namespaces() {
      const { data } = expect(await send({ path: '/v3/admin/core/namespace/list' }), shared.Namespaces);
      return data.map(({ namespace }) => namespace);
    },

    async catalog(namespaceId, page) {
      const query = { namespaceId, ...page, withInstances: true };
      const { pageItems } = expect(await send({ path: '/v3/admin/ns/service/list', query }), Catalog);
      return pageItems.map((row) => shared.toCatalogEntry(namespaceId, row));
    },

    // `list` and `published` cover all namespaces. The one that is sent is only for the permission check.
    clients: {
      async list(namespaceId) {
        const answer = await send({ path: '/v3/admin/ns/client/list', query: { namespaceId } });
        return expect(answer, wrapped(v.array(v.string())));
      },

      async published(clientId, namespaceId) {
        const answer = await send({
          path: '/v3/admin/ns/client/publish/list',
          query: { clientId, namespaceId },
        });
        if (shared.saysClientGone(answer)) return [];
        return expect(answer, Published).map((row) =>
          shared.toRegistration(
            { namespace: row.namespaceId, group: row.groupName, service: row.serviceName },
            row.publisherInfo,
          ),
        );
      },

      needsAddress: false,

      async subscribed(service) {
        const query = { ...bareParams(service), port: 0 };
        const answer = await send({ path: '/v3/admin/ns/client/service/subscriber/list', query });
        return expect(answer, Subscribed).map(({ clientId, ...client }) => ({ id: clientId, ...client }));
      },
    },
  };
}
