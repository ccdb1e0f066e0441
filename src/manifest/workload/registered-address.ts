/** Where a manifest tells Spring Cloud or Dubbo to register, when that is not the pod's own address. */
import type { ContainerConfig } from './container-config.ts';
import type { Variable } from './pod-template.ts';
import { findProperty, keyOf, type Property } from './properties.ts';
import type { Workload } from './workload.ts';

/** The pod's fields that an address can be built from, and the sidecar's variable for each. */
const FIELD_VARIABLES: Readonly<Record<string, string>> = {
  'metadata.name': 'NACOS_PRESTOP_POD_NAME',
  'metadata.uid': 'NACOS_PRESTOP_POD_UID',
  "metadata.labels['statefulset.kubernetes.io/pod-name']": 'NACOS_PRESTOP_POD_NAME',
  "metadata.labels['apps.kubernetes.io/pod-index']": 'NACOS_PRESTOP_POD_INDEX',
  'status.podIP': 'NACOS_PRESTOP_POD_IP',
  'status.hostIP': 'NACOS_PRESTOP_NODE_IP',
  'spec.nodeName': 'NACOS_PRESTOP_NODE_NAME',
  'metadata.namespace': 'NACOS_PRESTOP_NAMESPACE',
};
const OF_THE_POD = /\$\(NACOS_PRESTOP_POD_/;
const OF_THE_NODE = /\$\(NACOS_PRESTOP_NODE_/;
const POD_IP = '$(NACOS_PRESTOP_POD_IP)';
const NODE_IP = '$(NACOS_PRESTOP_NODE_IP)';

const FRAMEWORKS = [
  {
    sign: /^springcloudnacos(?!config)/,
    host: ['spring.cloud.nacos.discovery.ip', 'nacos.discovery.ip'],
    port: ['spring.cloud.nacos.discovery.port', 'nacos.discovery.port'],
  },
  { sign: /^dubbo/, host: ['DUBBO_IP_TO_REGISTRY'], port: ['DUBBO_PORT_TO_REGISTRY'] },
];

/** The kubelet's $(NAME), and Spring's or the shell's ${NAME:default} and $NAME. */
const REFERENCE = /\$\(([\w.-]+)\)|\$\{([\w.-]+)(?::-?([^{}]*))?\}|\$(\w+)/g;
const MAX_REFERENCES = 50;

export interface RegisteredAddresses {
  /** Items of `--registers-as`. They refer to `variables`. */
  readonly items: readonly string[];
  readonly variables: readonly Variable[];
  /** The addresses that are left out, each with the reason. */
  readonly leftOut: readonly LeftOut[];
  /** All that the manifest shows is registered at addresses that other replicas have too. */
  readonly areAllShared: boolean;
}

interface LeftOut {
  readonly property: Property;
  readonly isShared: boolean;
  readonly why: string;
}

export function registeredAddressesOf(workload: Workload, app: ContainerConfig): RegisteredAddresses {
  const results = FRAMEWORKS.flatMap(({ sign, host, port }): (string[] | LeftOut)[] => {
    const property = findProperty(app.properties, ...host);
    if (property) return [itemsFor(property, findProperty(app.properties, ...port), workload, app)];
    return app.properties.some(({ key }) => sign.test(key)) ? [[]] : [];
  });
  const items = [...new Set(results.flatMap((result) => (Array.isArray(result) ? result : [])))];
  const leftOut = results.filter((result): result is LeftOut => !Array.isArray(result));
  const variables = Object.entries(FIELD_VARIABLES)
    .filter(([, name], index, all) => all.findIndex((other) => other[1] === name) === index)
    .filter(([, name]) => items.some((item) => item.includes(`$(${name})`)))
    .map(([fieldPath, name]) => ({ name, valueFrom: { fieldRef: { fieldPath } } }));
  // A mounted file may say so for a profile that is not active.
  const shared = leftOut.filter(({ isShared, property }) => isShared && property.origin !== 'file');
  return { items, variables, leftOut, areAllShared: shared.length > 0 && shared.length === results.length };
}

function itemsFor(
  property: Property,
  portProperty: Property | undefined,
  workload: Workload,
  app: ContainerConfig,
): string[] | LeftOut {
  const { hostNetwork } = workload.pod.spec;
  const host = resolve(property, workload, app);
  const port = portProperty && resolve(portProperty, workload, app);
  const leaveOut = (isShared: boolean, why: string): LeftOut => ({ property, isShared, why });
  const unknown = leaveOut(false, `the input does not show which address ${property.name} gives`);
  if (host === undefined || !/^[\w.:$()[\]-]*$/.test(host)) return unknown;
  if (host === '' || host === POD_IP || (hostNetwork && host === NODE_IP)) return [];
  if (OF_THE_POD.test(host)) return [/^\d+$/.test(port ?? '') ? `${host}:${port}` : host];
  if (!OF_THE_NODE.test(host)) return leaveOut(true, `${property.name} gives all replicas one address`);
  if (portProperty && port === undefined) return unknown;

  // Only a port that the pod holds on its node makes the node's address its own.
  const held = app.container.ports.flatMap(({ containerPort, hostPort }) => {
    const onNode = hostNetwork ? containerPort : hostPort;
    return onNode && onNode === (port ?? containerPort) ? [onNode] : [];
  });
  if (held.length === 0 && hostNetwork) return [host];
  if (held.length === 0)
    return leaveOut(
      true,
      `${property.name} gives the node's address, with a port that is no hostPort of the pod`,
    );
  // The node's address may be IPv6.
  return held.map((onNode) => `${host === NODE_IP ? `[${host}]` : host}:${onNode}`);
}

/** Whether a value of `--registers-as`, with nothing of the pod in it, could stand for several pods at once. */
export function hasReplicas({ kind }: Workload): boolean {
  return kind !== 'Pod';
}

/** The property's value in terms of FIELD_VARIABLES. Undefined if it needs anything else that the input lacks. */
function resolve(
  start: Property,
  { pod }: Workload,
  { properties, environment }: ContainerConfig,
): string | undefined {
  let isKnown = true;
  let followed = 0;
  const unknown = (): string => {
    isKnown = false;
    return '';
  };
  const ofField = (fieldPath: string): string =>
    Object.hasOwn(FIELD_VARIABLES, fieldPath) ? `$(${FIELD_VARIABLES[fieldPath]})` : unknown();

  function valueOf({ text, source }: Property): string {
    if (text !== undefined) return text.trim().replace(REFERENCE, follow);
    return ofField(source?.valueFrom?.fieldRef?.fieldPath ?? '');
  }

  function follow(_: string, kubelets?: string, braced?: string, fallback?: string, bare?: string): string {
    if (++followed > MAX_REFERENCES) return unknown();
    const name = kubelets ?? braced ?? bare ?? '';
    const property =
      properties.find((each) => each.name === name) ??
      properties.find(({ key }) => braced !== undefined && key === keyOf(name));
    if (property) return valueOf(property);
    // The runtime sets HOSTNAME, after the kubelet has expanded its own references.
    if (name === 'HOSTNAME' && !kubelets)
      return pod.spec.hostname ?? ofField(pod.spec.hostNetwork ? 'spec.nodeName' : 'metadata.name');
    return fallback !== undefined && environment.unseen.length === 0 ? fallback : unknown();
  }

  const value = valueOf(start);
  return isKnown ? value : undefined;
}
