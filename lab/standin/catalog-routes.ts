import { groupedName, type Host } from '../clients/naming.ts';
import type { Registry, ServiceId } from './registry.ts';
import { notFound, page, Refusal, required, serviceOf, type ApiRequest, type Routes } from './request.ts';

const v2 = (data: unknown) => ({ code: 0, message: 'success', data });

/** The reads behind the console and the admin API: catalog, subscribers and clients. */
export function catalogRoutes(registry: Registry): Routes {
  const servicesIn = ({ params }: ApiRequest) =>
    registry.services.filter(({ namespace }) => namespace === (params.namespaceId || 'public'));

  const detail = (service: ServiceId) => {
    const clusterMap: Record<string, { hosts: object[] }> = {};
    for (const { ip, port, weight, enabled, healthy, metadata, clusterName } of registry.read(service)) {
      (clusterMap[clusterName] ??= { hosts: [] }).hosts.push({
        ip,
        port,
        weight,
        enabled,
        valid: healthy,
        metadata,
      });
    }
    return { serviceName: service.service, groupName: service.group, clusterMap, metadata: {} };
  };

  const address = ({ ip, port, clusterName }: Host) => ({ ip, port, cluster: clusterName });

  return {
    'POST /v1/console/namespaces': (request) => {
      registry.namespaces.add(required(request, 'customNamespaceId'));
      return 'true';
    },

    'GET /v1/ns/catalog/service': (request) => {
      const service = serviceOf(request);
      if (!registry.has(service)) throw notFound(`service ${groupedName(service)} is not found!`);
      const names = new Set(registry.read(service).map(({ clusterName }) => clusterName));
      const clusters = [...names].map((name) => ({ name }));
      return { service: { name: service.service, groupName: service.group }, clusters };
    },

    'GET /v1/ns/catalog/instances': (request) => {
      const [service, cluster] = [serviceOf(request), required(request, 'clusterName')];
      if (!registry.has(service)) throw notFound(`service ${groupedName(service)} is not found!`);
      const hosts = registry
        .read(service)
        .filter((host) => host.clusterName === cluster)
        .map((host) => ({ ...host, serviceName: groupedName(service) }));
      if (hosts.length === 0) throw notFound(`cluster ${cluster} is not found!`);
      return { list: page(request, hosts), count: hosts.length };
    },

    'GET /v1/ns/catalog/services': (request) => {
      const services = servicesIn(request);
      // A page larger than the whole list is answered in full, whatever its number.
      const rows =
        Number(required(request, 'pageSize')) > services.length ? services : page(request, services);
      if (request.params.withInstances === 'true') return rows.map(detail);
      const serviceList = rows.map((id) => ({
        name: id.service,
        groupName: id.group,
        ipCount: registry.read(id).length,
      }));
      return { serviceList, count: services.length };
    },

    'GET /v1/ns/service/subscribers': (request) => {
      const wanted = serviceOf(request);
      const rows = servicesIn(request)
        .filter(({ service, group }) => service.includes(wanted.service) && group.includes(wanted.group))
        .flatMap((id) =>
          [...registry.subscribers(id).values()].map(({ ip, port, agent }) => ({
            addrStr: port ? `${ip}:${port}` : ip,
            agent,
            app: 'unknown',
            ip,
            port,
            namespaceId: id.namespace,
            serviceName: groupedName(id),
            cluster: '',
          })),
        );
      const distinct = [...new Map(rows.map((row) => [JSON.stringify(row), row])).values()];
      return { subscribers: page(request, distinct), count: distinct.length };
    },

    'GET /v2/ns/client/list': () => v2([...registry.clients]),

    'GET /v2/ns/client/publish/list': (request) => {
      const clientId = required(request, 'clientId');
      if (!registry.clients.has(clientId)) {
        const data = `clientId [ ${clientId} ] not exist`;
        throw new Refusal(404, JSON.stringify({ code: 20004, message: 'resource not found', data }));
      }
      return v2(
        registry.services.flatMap((id) =>
          (registry.publishers(id).get(clientId) ?? []).map((host) => ({
            namespace: id.namespace,
            group: id.group,
            serviceName: id.service,
            registeredInstance: address(host),
          })),
        ),
      );
    },

    'GET /v2/ns/client/service/subscriber/list': (request) => {
      const rows = [...registry.subscribers(serviceOf(request))].map(([clientId, { ip, port }]) => ({
        clientId,
        ip,
        port,
      }));
      return v2(rows.filter(({ ip, port }) => ip === request.params.ip && `${port}` === request.params.port));
    },

    'GET /v2/ns/client/service/publisher/list': (request) => {
      const { ip, port } = request.params;
      const rows = [...registry.publishers(serviceOf(request))].flatMap(([clientId, hosts]) =>
        hosts.map((host) => ({ clientId, ip: host.ip, port: host.port })),
      );
      return v2(rows.filter((row) => (!ip || row.ip === ip) && (!port || row.port === Number(port))));
    },
  };
}
