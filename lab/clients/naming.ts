export interface NacosAccess {
  /** With the context path, as in `http://127.0.0.1:8848/nacos`. */
  url: string;
  username?: string;
  password?: string;
}

export interface Service {
  service: string;
  group?: string;
  namespace?: string;
}

export interface Instance extends Service {
  ip: string;
  port: number;
  cluster?: string;
  weight?: number;
  enabled?: boolean;
  ephemeral?: boolean;
  metadata?: Record<string, string>;
}

/** An instance as Nacos lists it. */
export interface Host {
  ip: string;
  port: number;
  clusterName: string;
  weight: number;
  enabled: boolean;
  healthy: boolean;
  ephemeral: boolean;
  metadata: Record<string, string>;
}

export interface ClientOptions {
  /** The source address of the connection, and by default the address that the client reports. */
  localAddress?: string;
  clientIp?: string;
  agent?: string;
}

export interface NamingClient {
  register(instance: Instance): Promise<void>;
  deregister(instance: Instance): Promise<void>;
  /** Calls the listener with the current list before it resolves, then with every later one. */
  subscribe(service: Service, listener: (hosts: Host[]) => void): Promise<void>;
  /** Goes away without deregistering, as a killed process does. */
  close(): void;
}

export function serviceParams({ service, group = 'DEFAULT_GROUP', namespace = 'public' }: Service) {
  return { namespaceId: namespace, groupName: group, serviceName: service };
}

export function groupedName(service: Service): string {
  return `${serviceParams(service).groupName}@@${service.service}`;
}

export function serviceKey(service: Service): string {
  return `${serviceParams(service).namespaceId}/${groupedName(service)}`;
}

export function toHost(instance: Instance): Host {
  const {
    ip,
    port,
    cluster = 'DEFAULT',
    weight = 1,
    enabled = true,
    ephemeral = true,
    metadata = {},
  } = instance;
  return { ip, port, clusterName: cluster, weight, enabled, healthy: true, ephemeral, metadata };
}

export function instanceParams(instance: Instance) {
  const { ip, port, clusterName, ephemeral } = toHost(instance);
  return { ...serviceParams(instance), ip, port, clusterName, ephemeral };
}

export function sameAddress(a: { ip: string; port: number }, b: { ip: string; port: number }): boolean {
  return a.ip === b.ip && a.port === b.port;
}
