/** What a container's manifest says about its use of Nacos. */
import {
  environmentOf,
  escapeReferences,
  expand,
  mountedFilesOf,
  type Environment,
  type MountedFile,
} from './environment.ts';
import { isCompanion, isInfrastructure, isNacosServer, mayBeInfrastructure } from './infrastructure.ts';
import { findProperty, keyOf, propertiesOf, type Property } from './properties.ts';
import type { Surroundings } from './surroundings.ts';
import { containersOf, type PlacedContainer, type Workload } from './workload.ts';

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
    ...customary('server-ip', 'server-url'),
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

/** The containers that may be the app: all but proxies, log shippers and the like, unless there are no others. */
export function appsOf(workload: Workload, surroundings: Surroundings): ContainerConfig[] {
  const all = containersOf(workload).filter(({ isInit }) => !isInit);
  const own = all.filter((container) => !isCompanion(container));
  return (own.length > 0 ? own : all).map((container) => configOf(workload, container, surroundings));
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
  return property && /(host|ip)$/.test(property.key) ? withPort(app, property) : property;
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

/** A hook that calls one of these gives a Nacos app away, even if all its settings are in the image. */
export const WITHDRAWAL = /\/ns\/instance|\/service-?registry|:(22222|54199)\/offline/;

/** False for what surely registers nothing: a server such as a database, or an app with discovery switched off. */
export function mayUseNacos(app: ContainerConfig): boolean {
  const { container, properties } = app;
  if (isNacosServer(container)) return false;
  if (isOff(app, 'spring.cloud.nacos.discovery.enabled', 'nacos.discovery.enabled')) return false;
  // Even an nginx can be registered by a script.
  if (WITHDRAWAL.test(hookTextOf(app))) return true;
  if (isInfrastructure(container)) return false;
  // The name of its image leaves a doubt, which only the settings of a client remove.
  return (
    !mayBeInfrastructure(container) ||
    Boolean(equivalentOf(app, 'nacos')) ||
    properties.some(({ key }) => /^(springcloudnacos|dubbo)/.test(key))
  );
}

/** With no sign, a database's helper container is no app either. */
export function mayAllUseNacos(apps: readonly ContainerConfig[]): boolean {
  return apps.every(mayUseNacos);
}

export function usesNacos(app: ContainerConfig): boolean {
  return (
    mayUseNacos(app) &&
    (app.properties.some(isSign) ||
      app.environment.unseen.some((name) => /nacos/i.test(name)) ||
      hookLeavesNacos(app))
  );
}

/** A console's own file names the registry that it shows, under a key that no client reads. */
function isSign({ key, origin, literal = '' }: Property): boolean {
  const mayBeAddress = origin !== 'file' || /^(spring|dubbo)/.test(key);
  return key.includes('nacos') || (mayBeAddress && /nacos:\/\/|:8848\b/.test(literal));
}

function hookLeavesNacos(app: ContainerConfig): boolean {
  const text = hookTextOf(app);
  return WITHDRAWAL.test(text) || /nacos(?!-prestop)/i.test(text);
}

function hookTextOf({ container, environment }: ContainerConfig): string {
  const { exec, httpGet } = container.lifecycle?.preStop ?? {};
  const written = httpGet ? `:${httpGet.port}${httpGet.path}` : (exec?.command.join(' ') ?? '');
  return written.replace(
    /\$\{?(\w+)\}?/g,
    (whole, name: string) => environment.variables.get(name)?.literal ?? whole,
  );
}

export function registersNothing(app: ContainerConfig): boolean {
  return isOff(app, 'spring.cloud.nacos.discovery.register-enabled', ...customary('register-enabled'));
}

/** A mounted file may say so for a profile that is not active, and Dubbo registers regardless. */
function isOff({ properties }: ContainerConfig, ...names: string[]): boolean {
  const property = findProperty(properties, ...names);
  const isFalse = property?.origin !== 'file' && property?.literal?.toLowerCase() === 'false';
  return isFalse && !properties.some(({ key }) => key.startsWith('dubbo'));
}

/** Says so if the app looks for Nacos in its own pod, where there is none. */
export function loopbackWarningFor({ pod }: Workload, app: ContainerConfig): string | undefined {
  const address = equivalentOf(app, 'nacos');
  const host = /^(?:\w+:\/\/)?(127(?:\.\d+){3}|localhost|\[::1\])(?![\w.-])/.exec(
    address?.literal ?? '',
  )?.[1];
  if (!host || address?.origin === 'file') return undefined;
  if (pod.spec.hostNetwork || pod.spec.containers.some(isNacosServer)) return undefined;
  return `${address?.name} looks for Nacos at ${host}, which is the pod itself: give the app the address of your Nacos`;
}
