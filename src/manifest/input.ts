/** All that `inject` and `check` know of their input. */
import { InputSigns } from './workload/input-signs.ts';
import { Surroundings } from './workload/surroundings.ts';
import { LineBudget } from './yaml/pieces.ts';
import { resourcesIn, workloadIn, type WrittenResource, type WrittenWorkload } from './yaml/resources.ts';
import type { Source } from './yaml/source.ts';

export interface Input {
  readonly resources: readonly WrittenResource[];
  /** Each object that runs pods, as a workload or with the reason why it is none. */
  readonly found: readonly { resource: WrittenResource; workload: WrittenWorkload | string }[];
  readonly workloads: readonly WrittenWorkload[];
  readonly surroundings: Surroundings;
  readonly signs: InputSigns;
}

export function readInput(sources: readonly Source[]): Input {
  const budget = new LineBudget();
  const resources = sources.flatMap((source) => resourcesIn(source, budget));
  const found = resources.flatMap((resource) => {
    const workload = workloadIn(resource);
    return workload === undefined ? [] : [{ resource, workload }];
  });
  const workloads = found.map(({ workload }) => workload).filter((workload) => typeof workload !== 'string');
  const surroundings = new Surroundings(resources);
  const signs = new InputSigns(resources, workloads, surroundings);
  return { resources, found, workloads, surroundings, signs };
}
