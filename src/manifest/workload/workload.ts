import * as v from 'valibot';
import { InvalidField, RENDER_FIRST } from '../errors.ts';
import { valueAt, type Fields, type Path } from '../values.ts';
import { PodTemplate, type Container } from './pod-template.ts';

/** A Kubernetes object, as a plain value. */
export interface Resource {
  readonly value: Fields;
  readonly kind: string;
  readonly name: string;
  readonly namespace: unknown;
}

export interface Workload extends Resource {
  readonly pod: PodTemplate;
  /** From the object to its pod's spec. */
  readonly specPath: Path;
}

export interface PlacedContainer extends Container {
  readonly path: Path;
  readonly isInit: boolean;
}

export const UNSUPPORTED = 'this kind is not supported';

const TEMPLATE = ['spec', 'template'];
const POD_PATHS = new Map<string, Path>([
  ['Pod', []],
  ['Deployment', TEMPLATE],
  ['StatefulSet', TEMPLATE],
  ['DaemonSet', TEMPLATE],
  ['ReplicaSet', TEMPLATE],
  ['ReplicationController', TEMPLATE],
  ['Rollout', TEMPLATE],
  ['CloneSet', TEMPLATE],
]);

/** The object as a workload, or why a kind that runs pods is not one. */
export function asWorkload<Given extends Resource>(resource: Given): (Given & Workload) | string | undefined {
  if (resource.kind === 'Job' || resource.kind === 'CronJob') return 'it runs to completion';
  const podPath = POD_PATHS.get(resource.kind);
  if (!podPath) {
    const typed = resource.kind.normalize('NFKC').replace(/\W/g, '').toLowerCase();
    const meant = POD_PATHS.keys().find((kind) => kind.toLowerCase() === typed);
    if (meant) throw new InvalidField(['kind'], `Kubernetes knows this kind only as ${meant}`);
    const hasPods = valueAt(resource.value, [...TEMPLATE, 'spec', 'containers']) !== undefined;
    return hasPods ? UNSUPPORTED : undefined;
  }
  const specPath = [...podPath, 'spec'];
  if (!valueAt(resource.value, [...specPath, 'containers'])) return 'it has no containers of its own';

  const template = valueAt(resource.value, podPath);
  const parsed = v.safeParse(PodTemplate, template, { abortEarly: true });
  if (!parsed.success) {
    const [issue] = parsed.issues;
    const path = [...podPath, ...(issue.path ?? []).map((step) => step.key as string | number)];
    const isTemplate = typeof issue.input === 'string' && /\{\{|\$[{A-Z]/.test(issue.input);
    const fault = issue.input === undefined ? 'is missing' : 'has the wrong type: see kubectl explain';
    throw new InvalidField(path, isTemplate ? RENDER_FIRST : `${path.join('.')} ${fault}`);
  }
  // Quoted, Helm's expressions are valid YAML.
  if (/\{\{[^{}]{0,200}\.(Values|Release|Chart)\./.test(JSON.stringify(template))) {
    throw new InvalidField(podPath, RENDER_FIRST);
  }
  return { ...resource, pod: parsed.output, specPath };
}

export function containersOf({ pod, specPath }: Workload): PlacedContainer[] {
  return (['containers', 'initContainers'] as const).flatMap((list) =>
    pod.spec[list].map((container, index) => ({
      ...container,
      path: [...specPath, list, index],
      isInit: list === 'initContainers',
    })),
  );
}
