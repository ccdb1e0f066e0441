import { isFields, valueAt, type Fields } from '../values.ts';
import { selects } from './selector.ts';
import type { Resource, Workload } from './workload.ts';

/** The ConfigMaps, Secrets, Namespaces, disruption budgets and autoscalers that came with the input. */
export class Surroundings {
  readonly #byName = new Map<string, Fields>();
  readonly #namespaceLabels = new Map<unknown, unknown>();
  readonly #budgets: readonly Resource[];
  readonly #scalers: readonly Resource[];

  constructor(resources: readonly Resource[]) {
    this.#budgets = resources.filter(({ kind }) => kind === 'PodDisruptionBudget');
    this.#scalers = resources.filter(({ kind }) => kind === 'HorizontalPodAutoscaler');
    for (const resource of resources) {
      if (resource.kind === 'Namespace')
        this.#namespaceLabels.set(resource.name, valueAt(resource.value, ['metadata', 'labels']));
      if (resource.kind !== 'ConfigMap' && resource.kind !== 'Secret') continue;
      const { kind, name, namespace, value } = resource;
      const data: Fields = Object.assign({}, ...[value.data, value.stringData].filter(isFields));
      this.#byName.set(JSON.stringify([kind, name, namespace]), data);
      this.#byName.set(JSON.stringify([kind, name]), data);
    }
  }

  hasDisruptionBudget(workload: Workload): boolean {
    return this.#budgets.some(
      (budget) =>
        mayShareNamespace(budget, workload) &&
        selects(valueAt(budget.value, ['spec', 'selector']), workload.pod.metadata.labels),
    );
  }

  /** An autoscaler keeps two replicas or more, whatever the workload itself says. */
  isScaled(workload: Workload): boolean {
    return this.#scalers.some((scaler) => {
      const at = (...path: string[]): unknown => valueAt(scaler.value, ['spec', ...path]);
      const isTarget =
        at('scaleTargetRef', 'kind') === workload.kind && at('scaleTargetRef', 'name') === workload.name;
      return isTarget && mayShareNamespace(scaler, workload) && Number(at('minReplicas')) > 1;
    });
  }

  namespaceLabelsOf({ namespace }: Resource): Fields {
    const labels = this.#namespaceLabels.get(namespace);
    return isFields(labels) ? labels : {};
  }

  /** An object that names no namespace lands in whichever the others name. */
  dataOf(kind: string, name: unknown, { namespace }: Resource): Fields | undefined {
    return (
      this.#byName.get(JSON.stringify([kind, name, namespace])) ??
      this.#byName.get(JSON.stringify(namespace ? [kind, name, null] : [kind, name]))
    );
  }
}

export const NO_SURROUNDINGS = new Surroundings([]);

function mayShareNamespace(one: Resource, other: Resource): boolean {
  return !one.namespace || !other.namespace || one.namespace === other.namespace;
}
