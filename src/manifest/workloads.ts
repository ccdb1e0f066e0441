import * as v from 'valibot';
import { RENDER_FIRST, UnreadableInput } from './errors.ts';
import { Pod } from './pod.ts';
import type { Container } from './pod.ts';
import { locate, parseDocuments } from './yaml/documents.ts';
import type { Document } from './yaml/documents.ts';
import type { Source } from './yaml/source.ts';
import { isFields, valueAt } from './values.ts';
import type { Fields, Path } from './values.ts';

/** A Kubernetes object: a whole document, or an item of a List. */
export interface Resource {
  readonly source: Source;
  readonly document: Document;
  readonly path: Path;
  readonly value: Fields;
  readonly kind: string;
  readonly name: string;
  readonly namespace: unknown;
}

export interface Workload extends Resource {
  readonly pod: Pod;
  /** From the object to its pod's spec. */
  readonly specPath: Path;
}

export interface PlacedContainer extends Container {
  readonly path: Path;
  readonly isInit: boolean;
}

const TEMPLATE = ['spec', 'template'];
const POD_PATHS = new Map<string, Path>([
  ['Pod', []],
  ['Deployment', TEMPLATE],
  ['StatefulSet', TEMPLATE],
  ['DaemonSet', TEMPLATE],
  ['ReplicaSet', TEMPLATE],
  ['Rollout', TEMPLATE],
  ['CloneSet', TEMPLATE],
]);

export function resourcesIn(source: Source): Resource[] {
  return parseDocuments(source.name, source.text).flatMap((document) => {
    const collect = (value: unknown, path: Path, listedKind = ''): Resource[] => {
      if (Array.isArray(value))
        return value.flatMap((item, index) => collect(item, [...path, index], listedKind));
      if (!isFields(value)) return [];
      // The items of a DeploymentList, as the API server sends it, have no kind of their own.
      const kind = typeof value.kind === 'string' ? value.kind : listedKind;
      if (kind.endsWith('List'))
        return collect(value.items, [...path, 'items'], kind.slice(0, -'List'.length));
      const metadata = isFields(value.metadata) ? value.metadata : {};
      const name = [metadata.name, metadata.generateName].find((each) => typeof each === 'string') ?? '';
      return kind ? [{ source, document, path, value, kind, name, namespace: metadata.namespace }] : [];
    };
    if (document.value !== null && typeof document.value !== 'object') {
      const { line } = locate(document, []);
      throw new UnreadableInput(`${source.name}:${line}: this is plain text, not a Kubernetes object`);
    }
    return collect(document.value, []);
  });
}

/** The object as a workload, or why a kind that runs pods is not one. */
export function asWorkload(resource: Resource): Workload | string | undefined {
  if (resource.kind === 'Job' || resource.kind === 'CronJob') return 'it runs to completion';
  const podPath = POD_PATHS.get(resource.kind);
  if (!podPath) {
    const typed = resource.kind.normalize('NFKC').replace(/\W/g, '').toLowerCase();
    const meant = [...POD_PATHS.keys()].find((kind) => kind.toLowerCase() === typed);
    if (meant)
      throw new UnreadableInput(
        `${placeOf(resource, ['kind'])}: Kubernetes knows this kind only as ${meant}`,
      );
    const hasPods = valueAt(resource.value, [...TEMPLATE, 'spec', 'containers']) !== undefined;
    return hasPods ? 'this kind is not supported' : undefined;
  }
  const specPath = [...podPath, 'spec'];
  if (!valueAt(resource.value, [...specPath, 'containers'])) return 'it has no containers of its own';

  const template = valueAt(resource.value, podPath);
  const parsed = v.safeParse(Pod, template, { abortEarly: true });
  if (!parsed.success) {
    const [issue] = parsed.issues;
    const path = [...podPath, ...(issue.path ?? []).map((step) => step.key as string | number)];
    const isTemplate = typeof issue.input === 'string' && /\{\{|\$[{A-Z]/.test(issue.input);
    const fault = issue.input === undefined ? 'is missing' : 'has the wrong type: see kubectl explain';
    throw new UnreadableInput(
      `${placeOf(resource, path)}: ${isTemplate ? RENDER_FIRST : `${path.join('.')} ${fault}`}`,
    );
  }
  // Quoted, Helm's expressions are valid YAML.
  if (/\{\{[^{}]{0,200}\.(Values|Release|Chart)\./.test(JSON.stringify(template))) {
    throw new UnreadableInput(`${placeOf(resource, podPath)}: ${RENDER_FIRST}`);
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

export function lineOf(resource: Resource, path: Path): number {
  return locate(resource.document, [...resource.path, ...path]).line;
}

export function placeOf(resource: Resource, path: Path = []): string {
  return `${resource.source.name}:${lineOf(resource, path)}`;
}

export function titleOf({ kind, name }: Resource): string {
  return `${kind}/${name}`;
}

export function messageAbout(resource: Resource, text: string): string {
  return `${placeOf(resource)}: ${titleOf(resource)}: ${text}`;
}
