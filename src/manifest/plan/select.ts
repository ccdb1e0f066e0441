import { configOf, isNacosServer, mayUseNacos, usesNacos } from '../workload/container-config.ts';
import type { ContainerConfig } from '../workload/container-config.ts';
import type { Surroundings } from '../workload/environment.ts';
import { Refusal } from '../errors.ts';
import { containersOf } from '../workload/workload.ts';
import type { Resource, Workload } from '../workload/workload.ts';

export function isCalled({ kind, name }: Resource, wanted: string): boolean {
  return [name, `${kind}/${name}`].some((each) => each.toLowerCase() === wanted.toLowerCase());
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
  const apps = containersOf(workload)
    .filter(({ isInit }) => !isInit)
    .map((container) => configOf(workload, container, surroundings));
  const withSign = apps.filter(usesNacos);
  const isWanted = wanted === 'always' || (wanted === 'unless ruled out' && apps.every(mayUseNacos));
  if (withSign.length === 0 && !isWanted) {
    return apps.some(isNacosServer)
      ? 'it is a Nacos server'
      : `it shows no sign of Nacos discovery (to inject it anyway, pass --workload ${workload.name})`;
  }
  const named = apps.filter(({ container }) => container.name === containerName);
  const [only, ...others] = containerName === undefined ? (withSign.length > 0 ? withSign : apps) : named;
  if (only && others.length === 0) return only;
  const names = apps.map(({ container }) => container.name).join(', ');
  throw new Refusal(`pass --container with the one that registers in Nacos: ${names}`);
}
