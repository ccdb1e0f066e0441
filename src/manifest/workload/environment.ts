import type { Fields, Path } from '../values.ts';
import type { Container, Variable } from './pod-template.ts';
import type { Surroundings } from './surroundings.ts';
import type { PlacedContainer, Workload } from './workload.ts';

export interface KnownVariable {
  /** An `env` entry that gives another container the same value. */
  readonly entry: Variable;
  /** The value, where the input shows it. Never that of a Secret. */
  readonly literal: string | undefined;
  readonly path: Path;
}

export interface Environment {
  readonly variables: ReadonlyMap<string, KnownVariable>;
  /** Sources of `envFrom` that are not in the input, and so may set anything. */
  readonly unseen: readonly string[];
}

const REFERENCE = /\$\$|\$\(([^()]*)\)/g;
const MAX_EXPANDED_LENGTH = 2 ** 20;

export function environmentOf(
  workload: Workload,
  container: PlacedContainer,
  surroundings: Surroundings,
): Environment {
  const variables = new Map<string, KnownVariable>();
  const unseen: string[] = [];
  const environment = { variables, unseen };
  const add = (entry: Variable, path: Path): void => {
    const literal = entry.valueFrom
      ? literalFrom(entry.valueFrom, workload, surroundings)
      : expand(entry.value ?? '', environment);
    variables.set(entry.name, { entry, literal, path });
  };
  container.envFrom.forEach((source, index) => {
    const { kind, name, field } = describeSource(source);
    const data = surroundings.dataOf(kind, name, workload);
    if (!data) unseen.push(`${kind}/${name}`);
    for (const key of Object.keys(data ?? {})) {
      const entry = { name: `${source.prefix ?? ''}${key}`, valueFrom: { [field]: { name, key } } };
      add(entry, [...container.path, 'envFrom', index]);
    }
  });
  container.env.forEach((entry, index) => add(entry, [...container.path, 'env', index]));
  return environment;
}

function literalFrom(
  { configMapKeyRef: reference, fieldRef }: NonNullable<Variable['valueFrom']>,
  workload: Workload,
  surroundings: Surroundings,
): string | undefined {
  const annotation = /^metadata\.annotations\['(.+)'\]$/.exec(fieldRef?.fieldPath ?? '')?.[1];
  const stored = annotation
    ? workload.pod.metadata.annotations[annotation]
    : reference && surroundings.dataOf('ConfigMap', reference.name, workload)?.[reference.key ?? ''];
  return typeof stored === 'string' || typeof stored === 'number' ? String(stored) : undefined;
}

function describeSource({ configMapRef, secretRef }: Container['envFrom'][number]): {
  kind: string;
  name: string;
  field: string;
} {
  return secretRef
    ? { kind: 'Secret', name: secretRef.name ?? '', field: 'secretKeyRef' }
    : { kind: 'ConfigMap', name: configMapRef?.name ?? '', field: 'configMapKeyRef' };
}

export interface MountedFile {
  readonly name: string;
  readonly content: string;
  readonly path: Path;
  /** All the data of its ConfigMap. */
  readonly configMap: Fields;
}

/** The container's files that come from ConfigMaps in the input. */
export function mountedFilesOf(
  workload: Workload,
  container: PlacedContainer,
  surroundings: Surroundings,
): MountedFile[] {
  return container.volumeMounts.flatMap((mount, index) => {
    const source = workload.pod.spec.volumes.find(({ name }) => name === mount.name)?.configMap;
    const configMap = (source && surroundings.dataOf('ConfigMap', source.name, workload)) ?? {};
    const path = [...container.path, 'volumeMounts', index];
    return Object.entries(configMap).flatMap(([name, content]) =>
      typeof content === 'string' ? [{ name, content, path, configMap }] : [],
    );
  });
}

/** What the kubelet makes of $(NAME) and $$, or undefined when that takes a value which the input lacks. */
export function expand(text: string, { variables }: Environment): string | undefined {
  let length = 0;
  const expanded = text.replace(REFERENCE, (_, name?: string) => {
    const value = name === undefined ? '$' : variables.get(name)?.literal;
    length += value?.length ?? Infinity;
    return length > MAX_EXPANDED_LENGTH ? '' : (value ?? '');
  });
  return length > MAX_EXPANDED_LENGTH ? undefined : expanded;
}

export function referencesIn(text: string): string[] {
  return Array.from(text.matchAll(REFERENCE), (match) => match[1]).filter((name) => name !== undefined);
}

/** Text that the kubelet passes on unchanged. */
export function escapeReferences(text: string): string {
  return text.replace(/\$(?=[$(])/g, '$$$$');
}
