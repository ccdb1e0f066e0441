import type { Socket } from 'node:dgram';
import { groupedName, serviceKey, type Host } from '../clients/naming.ts';
import { placeKey, serviceInfo, type Override, type Registry, type ServiceId } from './registry.ts';
import { notFound, required, serviceOf, type ApiRequest, type Routes } from './request.ts';

const SILENCE_LIMIT_MS = 30_000;
const PUSHABLE_AGENT = /^Nacos-(Java|Go|C|CSharp)-Client:v/;

function hostOf(request: ApiRequest): Host {
  const { clusterName, cluster, weight, enabled, enable, ephemeral, metadata } = request.params;
  return {
    ip: required(request, 'ip'),
    port: Number(required(request, 'port')),
    clusterName: clusterName || cluster || 'DEFAULT',
    weight: Number(weight || 1),
    enabled: (enabled ?? enable) !== 'false',
    healthy: request.params.healthy !== 'false',
    ephemeral: ephemeral !== 'false',
    metadata: JSON.parse(metadata || '{}'),
  };
}

const clientIdOf = ({ ip, port, ephemeral }: Pick<Host, 'ip' | 'port' | 'ephemeral'>) =>
  `${ip}:${port}#${ephemeral}`;

/** `/v1/ns/instance`: what 1.x clients use, and the updates. */
export function instanceRoutes(registry: Registry, udp: Socket): Routes {
  const silenceTimers = new Map<string, NodeJS.Timeout>();
  const unlessRenewed = (key: string, expire: () => void) => {
    clearTimeout(silenceTimers.get(key));
    silenceTimers.set(key, setTimeout(expire, SILENCE_LIMIT_MS).unref());
  };
  const renew = (service: ServiceId, clientId: string) =>
    unlessRenewed(`beat ${clientId} ${serviceKey(service)}`, () => registry.unpublish(clientId, service));
  const register = (service: ServiceId, host: Host) => {
    registry.publish(clientIdOf(host), service, [host]);
    if (host.ephemeral) renew(service, clientIdOf(host));
    return 'ok';
  };
  const listed = (request: ApiRequest): Host => {
    const wanted = placeKey(hostOf(request));
    const host = registry.read(serviceOf(request)).find((candidate) => placeKey(candidate) === wanted);
    if (!host) throw notFound('no matched ip found!');
    return host;
  };

  const patch = (request: ApiRequest) => {
    const [service, host, given] = [serviceOf(request), listed(request), hostOf(request)];
    const override: Override = {
      enabled: true,
      weight: 1,
      metadata: {},
      ...registry.override(service, host),
    };
    for (const field of ['enabled', 'weight', 'metadata']) {
      if (request.params[field]) override[field] = given[field];
    }
    registry.setOverride(service, host, override);
    return 'ok';
  };

  return {
    'POST /v1/ns/instance': (request) => register(serviceOf(request), hostOf(request)),

    'DELETE /v1/ns/instance': (request) => {
      registry.unpublish(clientIdOf(hostOf(request)), serviceOf(request));
      return 'ok';
    },

    'GET /v1/ns/instance': (request) => {
      const { ip, port, clusterName, weight, healthy, metadata } = listed(request);
      return { service: groupedName(serviceOf(request)), ip, port, clusterName, weight, healthy, metadata };
    },

    'PUT /v1/ns/instance': (request) => {
      const service = serviceOf(request);
      if (!registry.has(service)) throw notFound(`service not found, service: ${groupedName(service)}`);
      const host = hostOf(request);
      registry.setOverride(service, host, {
        enabled: host.enabled,
        weight: host.weight,
        metadata: host.metadata,
      });
      return 'ok';
    },

    'PATCH /v1/ns/instance': patch,
    'PATCH /v2/ns/instance': patch,

    'PUT /v1/ns/instance/beat': (request) => {
      const service = serviceOf(request);
      const beat = request.params.beat && JSON.parse(request.params.beat);
      const params = { ...request.params, ...beat, metadata: JSON.stringify(beat?.metadata) };
      const host = hostOf({ ...request, params });
      const known = registry.publishers(service).has(clientIdOf(host));
      if (known) renew(service, clientIdOf(host));
      else if (beat) register(service, host);
      return { clientBeatInterval: 5000, code: known || beat ? 10200 : 20404, lightBeatEnabled: true };
    },

    'GET /v1/ns/instance/list': (request) => {
      const service = serviceOf(request);
      const { clusters, clientIP: ip = request.peer, udpPort } = request.params;
      const view = (hosts: Host[]) => ({
        ...serviceInfo(service, hosts, clusters),
        name: groupedName(service),
      });
      const port = Number(udpPort);
      if (port > 0 && PUSHABLE_AGENT.test(request.agent)) {
        const clientId = clientIdOf({ ip, port, ephemeral: true });
        const push = (hosts: Host[]) => {
          const packet = { type: 'dom', data: JSON.stringify(view(hosts)), lastRefTime: Date.now() };
          // The address is self-reported, and test traffic stays on loopback.
          if (ip.startsWith('127.')) udp.send(JSON.stringify(packet), port, ip, () => {});
        };
        registry.subscribe(clientId, service, { ip, port, agent: request.agent, push });
        unlessRenewed(`poll ${clientId}`, () => registry.disconnect(clientId));
      }
      return view(registry.read(service));
    },
  };
}
