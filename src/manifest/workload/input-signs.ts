/** What the rest of the input says about a workload that shows no sign of Nacos itself. */
import { listAt, valueAt } from '../values.ts';
import { appsOf, mayAllUseNacos, usesNacos, type ContainerConfig } from './container-config.ts';
import { imageNameOf, isNacosServer } from './infrastructure.ts';
import { findProperty } from './properties.ts';
import type { Surroundings } from './surroundings.ts';
import type { Resource, Workload } from './workload.ts';

export class InputSigns {
  /** A Nacos server in the input has its authentication on. */
  readonly demandsLogin: boolean;
  /** Some workload shows a sign of its own. */
  readonly hasNacosApp: boolean;
  /** Infrastructure aside, the input has one workload. */
  readonly hasOneApp: boolean;
  readonly #hasServer: boolean;
  readonly #surroundings: Surroundings;

  constructor(resources: readonly Resource[], workloads: readonly Workload[], surroundings: Surroundings) {
    const servers = workloads
      .filter(({ pod }) => pod.spec.containers.some(isNacosServer))
      .flatMap((workload) => appsOf(workload, surroundings));
    this.demandsLogin = servers.some(hasLoginOn);
    this.hasNacosApp = workloads.some((workload) => appsOf(workload, surroundings).some(usesNacos));
    const mayBeApp = (workload: Workload): boolean => {
      const apps = appsOf(workload, surroundings);
      return apps.some(usesNacos) || mayAllUseNacos(apps);
    };
    this.hasOneApp = workloads.find(mayBeApp) === workloads.findLast(mayBeApp);
    this.#hasServer = servers.length > 0 || resources.some(isNacosService);
    this.#surroundings = surroundings;
  }

  /** It stands beside a Nacos server, or is a Java app beside Nacos apps, or its image is named after Nacos. */
  suggestNacosFor(workload: Workload): boolean {
    if (servesTheCluster(workload)) return false;
    const apps = appsOf(workload, this.#surroundings);
    const isSuggested =
      this.#hasServer ||
      (this.hasNacosApp && apps.some(runsJava)) ||
      apps.some(({ container }) => imageNameOf(container).includes('nacos'));
    return isSuggested && mayAllUseNacos(apps);
  }
}

function servesTheCluster({ kind, namespace, pod }: Workload): boolean {
  return kind === 'DaemonSet' || namespace === 'kube-system' || pod.spec.hostNetwork === true;
}

function isNacosService({ kind, name, value }: Resource): boolean {
  const hasPort = (): boolean =>
    listAt(value, ['spec', 'ports']).some((port) => valueAt(port, ['port']) === 8848);
  return kind === 'Service' && (/^nacos(-server|-headless)?$/.test(name) || hasPort());
}

function hasLoginOn({ properties }: ContainerConfig): boolean {
  return findProperty(properties, 'NACOS_AUTH_ENABLE', 'nacos.core.auth.enabled')?.literal === 'true';
}

function runsJava({ container, properties }: ContainerConfig): boolean {
  return (
    properties.some(({ key, origin }) => origin !== 'file' && /^(spring|dubbo|java|jvm)/.test(key)) ||
    [...container.command, ...container.args].some((word) => /\bjava\b|\.jar\b/.test(word)) ||
    Boolean((container.readinessProbe ?? container.livenessProbe)?.httpGet?.path?.includes('/actuator'))
  );
}
