/** The Kubernetes objects in a text, and the line on which each of their fields stands. */
import { InvalidField, UnreadableInput } from '../errors.ts';
import { isFields, type Path } from '../values.ts';
import { asWorkload, type Resource, type Workload } from '../workload/workload.ts';
import { locate, type Document } from './documents.ts';
import { piecesOf, type LineBudget } from './pieces.ts';
import type { Source } from './source.ts';

/** A whole document, or an item of a List. */
export interface WrittenResource extends Resource {
  readonly source: Source;
  readonly document: Document;
  readonly path: Path;
}

export type WrittenWorkload = WrittenResource & Workload;

export function resourcesIn(source: Source, budget?: LineBudget): WrittenResource[] {
  const { documents, listKind } = piecesOf(source.name, source.text, budget);
  return documents.flatMap((document) => {
    const collect = (value: unknown, path: Path, listedKind = ''): WrittenResource[] => {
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
    return collect(document.value, [], listKind?.slice(0, -'List'.length));
  });
}

/** As `asWorkload`, with the line of a field that is wrong. */
export function workloadIn(resource: WrittenResource): WrittenWorkload | string | undefined {
  try {
    return asWorkload(resource);
  } catch (error) {
    if (!(error instanceof InvalidField)) throw error;
    throw new UnreadableInput(`${placeOf(resource, error.path)}: ${error.message}`);
  }
}

export function lineOf(resource: WrittenResource, path: Path): number {
  return locate(resource.document, [...resource.path, ...path]).line;
}

function placeOf(resource: WrittenResource, path: Path = []): string {
  return `${resource.source.name}:${lineOf(resource, path)}`;
}

export function titleOf({ kind, name }: Resource): string {
  return `${kind}/${name}`;
}

export function messageAbout(resource: WrittenResource, text: string): string {
  return `${placeOf(resource)}: ${titleOf(resource)}: ${text}`;
}
