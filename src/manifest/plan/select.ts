import { Refusal } from '../errors.ts';
import {
  appsOf,
  configOf,
  mayAllUseNacos,
  usesNacos,
  type ContainerConfig,
} from '../workload/container-config.ts';
import { isInfrastructure, isNacosServer, mayBeInfrastructure } from '../workload/infrastructure.ts';
import { defaultContainerOf } from '../workload/pod-template.ts';
import type { Surroundings } from '../workload/surroundings.ts';
import { containersOf, type Resource, type Workload } from '../workload/workload.ts';

function isCalled({ kind, name }: Resource, wanted: string): boolean {
  return [name, `${kind}/${name}`].some((each) => each.toLowerCase() === wanted.toLowerCase());
}

export interface Names {
  /** Names, or Kind/name. Unset, every workload that shows a sign of Nacos. */
  readonly workloads?: readonly string[];
  readonly exclude?: readonly string[];
}

export function whyLeftOut(resource: Resource, { workloads, exclude }: Names): string | undefined {
  const isIn = (names: readonly string[]): boolean => names.some((name) => isCalled(resource, name));
  if (exclude && isIn(exclude)) return '--exclude names it';
  return workloads && !isIn(workloads) ? '--workload does not name it' : undefined;
}

export function unmatched(names: readonly string[] | undefined, resources: readonly Resource[]): string[] {
  return (names ?? []).filter((name) => !resources.some((resource) => isCalled(resource, name)));
}

/** What it takes for a workload to be injected. */
export type Wanted = 'always' | 'unless ruled out' | 'with a sign';

/** The container that talks to Nacos, or why the workload is skipped. */
export function selectApp(
  workload: Workload,
  surroundings: Surroundings,
  wanted: Wanted,
  containerName?: string,
): ContainerConfig | string {
  const apps = appsOf(workload, surroundings);
  const withSign = apps.filter(usesNacos);
  const isWanted = wanted === 'always' || (wanted === 'unless ruled out' && mayAllUseNacos(apps));
  const hasServer = workload.pod.spec.containers.some(isNacosServer);
  if (withSign.length === 0 && !isWanted) {
    if (hasServer) return 'it is a Nacos server';
    return `${whyNoApp(apps)} (to inject it anyway, pass --workload ${workload.name})`;
  }
  const all = containersOf(workload).filter(({ isInit }) => !isInit);
  const named = all.find(({ name }) => name === containerName);
  if (named) return configOf(workload, named, surroundings);
  const [only, ...others] = withSign.length > 0 ? withSign : likeliestOf(apps, workload);
  if (containerName === undefined && only && others.length === 0) return only;
  const names = all.map(({ name }) => name).join(', ');
  throw new Refusal(`pass --container with the one that registers in Nacos: ${names}`);
}

function whyNoApp(apps: readonly ContainerConfig[]): string {
  if (mayAllUseNacos(apps)) return 'it shows no sign of Nacos discovery';
  return apps.some(({ container }) => isInfrastructure(container) || mayBeInfrastructure(container))
    ? 'it is known infrastructure'
    : 'it has Nacos discovery switched off';
}

/** Of containers that show no sign: kubectl's default one, or else the only one with a port. */
export function likeliestOf(apps: readonly ContainerConfig[], { pod }: Workload): readonly ContainerConfig[] {
  const usual = defaultContainerOf(pod);
  const guesses = [
    apps.filter(({ container }) => container.name === usual),
    apps.filter(({ container }) => container.ports.length > 0),
  ];
  return guesses.find(({ length }) => length === 1) ?? apps;
}
