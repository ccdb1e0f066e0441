/** What a container's manifest says about its use of Nacos. */
import { environmentOf, escapeReferences, expand, mountedFilesOf } from './environment.ts';
import type { Surroundings, Environment, MountedFile } from './environment.ts';
import { findProperty, keyOf, propertiesOf } from './properties.ts';
import type { Property } from './properties.ts';
import type { PlacedContainer, Workload } from './workload.ts';

export interface ContainerConfig {
  readonly container: PlacedContainer;
  readonly environment: Environment;
  readonly files: readonly MountedFile[];
  readonly properties: readonly Property[];
}

const spring = (name: string): string[] => [
  `spring.cloud.nacos.discovery.${name}`,
  `spring.cloud.nacos.${name}`,
];
const dubbo = (name: string): string[] => [`dubbo.registry.${name}`, `dubbo.registry.parameters.${name}`];
const customary = (...names: string[]): string[] =>
  names.flatMap((name) => [`nacos.discovery.${name}`, `nacos.${name}`]);

/** For each of the sidecar's settings, the app's properties that say the same. Nacos Config's may differ. */
const EQUIVALENTS = {
  nacos: [
    ...spring('server-addr'),
    ...dubbo('servers'),
    ...customary('server-addr', 'server-address', 'addr', 'address', 'server', 'url', 'host', 'server-host'),
  ],
  namespace: [...spring('namespace'), ...dubbo('namespace'), ...customary('namespace', 'namespace-id')],
  username: [...spring('username'), ...dubbo('username'), ...customary('username', 'user')],
  password: [...spring('password'), ...dubbo('password'), ...customary('password', 'pwd')],
  accessKey: [...spring('access-key'), ...dubbo('access-key'), ...customary('access-key')],
  secretKey: [...spring('secret-key'), ...dubbo('secret-key'), ...customary('secret-key')],
};

export type SharedSetting = keyof typeof EQUIVALENTS;
export const SHARED_SETTINGS = Object.keys(EQUIVALENTS) as SharedSetting[];

export function configOf(
  workload: Workload,
  container: PlacedContainer,
  surroundings: Surroundings,
): ContainerConfig {
  const environment = environmentOf(workload, container, surroundings);
  const files = mountedFilesOf(workload, container, surroundings);
  const properties = propertiesOf(container, environment, files);
  return {
    container,
    environment,
    files,
    properties: [...properties, ...dubboUrlParts(properties, environment)],
  };
}

/** nacos://user:password@host:8848?namespace=prod, as the separate properties that it stands for. */
function dubboUrlParts(properties: readonly Property[], environment: Environment): Property[] {
  const address = findProperty(properties, ...dubbo('address'));
  const text = address?.source?.value ?? escapeReferences(address?.literal ?? '');
  const url = /^nacos:\/\/(?:([^:@/?]*):([^?]*)@)?([^/?]+)[^?]*\??(.*)/.exec(text.trim());
  if (!address || !url) return [];
  const [, username, password, host, query = ''] = url;
  const parts = Object.fromEntries(query.split('&').map((pair) => pair.split(/=(.*)/s)));
  const servers = [host, parts.backup].filter(Boolean).join(',');
  return Object.entries<string | undefined>({ username, password, ...parts, servers }).flatMap(
    ([name, value]) => {
      if (!value) return [];
      const source = address.source && { value };
      return [
        { ...address, key: keyOf(`dubbo.registry.${name}`), source, literal: expand(value, environment) },
      ];
    },
  );
}

/** The app's own value for one of the sidecar's settings. */
export function equivalentOf(app: ContainerConfig, setting: SharedSetting): Property | undefined {
  const property = findProperty(app.properties, ...EQUIVALENTS[setting]);
  if (setting === 'namespace') return allNamespaces(app, property);
  return property?.key.endsWith('host') ? withPort(app, property) : property;
}

/** Spring Cloud and Dubbo each have their own. Unless both are known, a filter could miss instances. */
function allNamespaces({ properties }: ContainerConfig, first: Property | undefined): Property | undefined {
  const ofSpring = findProperty(properties, ...spring('namespace'));
  const ofDubbo = findProperty(properties, ...dubbo('namespace'));
  const usesSpring = ofSpring ?? findProperty(properties, ...spring('server-addr'));
  const usesDubbo = ofDubbo ?? findProperty(properties, ...dubbo('address'));
  if (!usesSpring || !usesDubbo) return first;
  if (!ofSpring?.literal || !ofDubbo?.literal) return undefined;
  if (ofSpring.literal === ofDubbo.literal) return ofSpring;
  const literal = `${ofSpring.literal},${ofDubbo.literal}`;
  return {
    ...ofSpring,
    literal,
    source: ofSpring.source && ofDubbo.source && { value: escapeReferences(literal) },
  };
}

/** NACOS_HOST with its NACOS_PORT. */
function withPort({ properties, environment }: ContainerConfig, host: Property): Property {
  const port = findProperty(properties, ...customary('port', 'server-port'));
  if (host.origin !== 'variable' || port?.origin !== 'variable' || /:\d/.test(host.literal ?? ''))
    return host;
  const value = `$(${host.name}):$(${port.name})`;
  return { ...host, source: { value }, literal: expand(value, environment) };
}

export function isNacosServer({ container }: ContainerConfig): boolean {
  return (
    /(^|\/)nacos(-server)?(:|@|$)/.test(container.image) ||
    container.ports.some(({ containerPort }) => containerPort === '8848')
  );
}

const INFRASTRUCTURE =
  /(^|[/-])(mysql|mariadb|postgres(ql)?|mongo(db)?|redis|valkey|memcached|elasticsearch|kafka|zookeeper|rabbitmq|rocketmq|minio|etcd|prometheus|grafana)([:@]|$)/;

/** False for what surely registers nothing: a server such as a database, or an app with discovery switched off. */
export function mayUseNacos(app: ContainerConfig): boolean {
  return !INFRASTRUCTURE.test(app.container.image) && !isRuledOut(app);
}

function isRuledOut(app: ContainerConfig): boolean {
  return isNacosServer(app) || isOff(app, 'spring.cloud.nacos.discovery.enabled');
}

/** A name or an image that only mentions Nacos is no sign: nacos-mysql never registers. */
export function usesNacos(app: ContainerConfig): boolean {
  if (isRuledOut(app)) return false;
  return (
    app.properties.some(
      ({ key, literal = '' }) => key.includes('nacos') || /nacos:\/\/|:8848\b/.test(literal),
    ) || app.environment.unseen.some((name) => /nacos/i.test(name))
  );
}

export function registersNothing(app: ContainerConfig): boolean {
  return isOff(app, 'spring.cloud.nacos.discovery.register-enabled');
}

/** A mounted file may say so for a profile that is not active, and Dubbo registers regardless. */
function isOff({ properties }: ContainerConfig, name: string): boolean {
  const property = findProperty(properties, name);
  const isFalse = property?.origin !== 'file' && property?.literal?.toLowerCase() === 'false';
  return isFalse && !properties.some(({ key }) => key.startsWith('dubbo'));
}
