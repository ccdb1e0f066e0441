import type { Reply } from '../http.ts';
import { HttpApi, type Params } from './http-api.ts';
import {
  groupedName,
  instanceParams,
  sameAddress,
  serviceParams,
  type Host,
  type Instance,
  type NacosAccess,
  type Service,
} from './naming.ts';

export type Line = '1.4' | '2' | '3' | 'r-nacos';

export interface Subscriber {
  ip: string;
  /** The UDP port of a 1.x client; 0 over gRPC. */
  port: number;
  agent?: string;
}

const ONE_PAGE = { pageNo: 1, pageSize: 10_000 };

/** Reads and changes a server as its console does. It shares no code with the sidecar that it checks. */
export class Operator {
  readonly api: HttpApi;
  readonly version: string | undefined;
  readonly line: Line;

  private constructor(api: HttpApi, version: string | undefined) {
    this.api = api;
    this.version = version;
    this.line = version ? ({ 1: '1.4', 2: '2', 3: '3' }[version[0]] as Line) : 'r-nacos';
  }

  static async connect(access: NacosAccess): Promise<Operator> {
    const api = new HttpApi(access);
    return new Operator(api, await api.version());
  }

  /** Whether this is an official Nacos of at least that version. */
  since(version: string): boolean {
    return this.version !== undefined && this.version.localeCompare(version, 'en', { numeric: true }) >= 0;
  }

  /** What subscribers are given: no disabled instance. */
  async view(service: Service & { cluster?: string }): Promise<Host[]> {
    if (this.line === '3') {
      const params = { ...serviceParams(service), clusterName: service.cluster };
      return (await this.api.json('GET', '/v3/client/ns/instance/list', params)).data;
    }
    const params = { ...serviceParams(service), serviceName: groupedName(service), healthyOnly: false };
    return (await this.api.json('GET', '/v1/ns/instance/list', params)).hosts;
  }

  async isVisible(instance: Instance): Promise<boolean> {
    return (await this.view(instance)).some((host) => sameAddress(host, instance));
  }

  /** One cluster's instances, disabled ones included. */
  async instances(service: Service & { cluster?: string }): Promise<Host[]> {
    const params = { ...serviceParams(service), clusterName: service.cluster ?? 'DEFAULT' };
    const { status, body } =
      this.line === '3'
        ? await this.api.call('GET', '/v3/admin/ns/instance/list', params)
        : await this.api.call('GET', '/v1/ns/catalog/instances', {
            ...params,
            ...ONE_PAGE,
            serviceName: groupedName(service),
          });
    if (status !== 200 && /(service|cluster) .*not (found|exist)/i.test(body)) return [];
    if (status !== 200) throw new Error(`The catalog answered ${status}: ${body}`);
    const reply = JSON.parse(body);
    return reply.data ?? reply.list;
  }

  async find(instance: Instance): Promise<Host | undefined> {
    if (this.line === 'r-nacos') {
      // Its catalog hides disabled instances.
      const { status, body } = await this.api.call('GET', '/v1/ns/instance', instanceParams(instance));
      return status === 200 ? JSON.parse(body) : undefined;
    }
    return (await this.instances(instance)).find((host) => sameAddress(host, instance));
  }

  async subscribers(service: Service): Promise<Subscriber[]> {
    const params = { ...serviceParams(service), ...ONE_PAGE };
    if (this.line === '3') {
      return (await this.api.json('GET', '/v3/admin/ns/service/subscribers', params)).data.pageItems;
    }
    const { subscribers } = await this.api.json('GET', '/v1/ns/service/subscribers', {
      ...params,
      serviceName: this.line === 'r-nacos' ? service.service : groupedName(service),
    });
    // The server matches names by substring.
    return subscribers.filter(({ serviceName }) =>
      [groupedName(service), service.service].includes(serviceName),
    );
  }

  /** Apps can register in a namespace that was never created, but then no listing of namespaces shows it. */
  async createNamespace(id: string): Promise<void> {
    const path = this.line === '3' ? '/v3/admin/core/namespace' : '/v1/console/namespaces';
    const names = { customNamespaceId: id, namespaceId: id, namespaceName: id, namespaceDesc: id };
    await this.api.text('POST', path, names);
  }

  /** The full update: omitted fields are reset. */
  put(instance: Instance, fields: Params): Promise<Reply> {
    return this.#write('PUT', '', instance, fields);
  }

  /** The partial update. */
  patch(instance: Instance, fields: Params): Promise<Reply> {
    return this.line === '3'
      ? this.#write('PUT', '/partial', instance, fields)
      : this.#write('PATCH', '', instance, fields);
  }

  delete(instance: Instance): Promise<Reply> {
    return this.#write('DELETE', '', instance, {});
  }

  disable(instance: Instance): Promise<void> {
    return this.#setEnabled(instance, false);
  }

  enable(instance: Instance): Promise<void> {
    return this.#setEnabled(instance, true);
  }

  /** The console's button, which writes back the weight and metadata that it shows. */
  async #setEnabled(instance: Instance, enabled: boolean): Promise<void> {
    const host = await this.find(instance);
    if (!host) throw new Error(`${instance.ip}:${instance.port} is not registered in ${instance.service}`);
    const { status, body } = await this.put(instance, {
      enabled,
      weight: host.weight,
      metadata: host.metadata,
    });
    if (status !== 200) throw new Error(`The update answered ${status}: ${body}`);
  }

  #write(method: string, suffix: string, instance: Instance, fields: Params): Promise<Reply> {
    const params = { ...instanceParams(instance), ...fields };
    return this.line === '3'
      ? this.api.call(method, `/v3/admin/ns/instance${suffix}`, params)
      : this.api.call(method, '/v1/ns/instance', { ...params, serviceName: groupedName(instance) });
  }
}
