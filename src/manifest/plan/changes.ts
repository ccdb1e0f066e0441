/** What inject changes in a workload, and the way back, on plain values. */
import { CACHE_BEANS } from '../workload/cache-beans.ts';
import { HOOK_PATH, SIDECAR_NAME } from '../workload/sidecar.ts';
import { isEmpty, listAt, valueAt, withValue } from '../values.ts';
import type { Fields, Path } from '../values.ts';
import { RECORD_PATH } from './record.ts';
import type { InjectionRecord } from './record.ts';

export interface Changes {
  readonly appPath: Path;
  readonly sidecar: Fields;
  readonly isNative: boolean;
  readonly hook: Fields | undefined;
  readonly variables: Readonly<Record<string, string>>;
  readonly addsBeans: boolean;
  readonly pod: Readonly<Record<string, number | boolean>>;
}

function podAnnotation(specPath: Path, name: string): Path {
  return [...specPath.slice(0, -1), 'metadata', 'annotations', name];
}

/** A field's name in the record's `before`. The pod template's metadata has the same names as the workload's. */
function recordedName(path: Path): string {
  return `${path.indexOf('metadata') > 0 ? 'template.' : ''}${path.at(-1)}`;
}

/** The changed workload, with a blank where its record goes, and what the record must keep. */
export function applyChanges(
  original: unknown,
  specPath: Path,
  changes: Changes,
): { value: unknown; before: Fields } {
  let value = original;
  const before: Record<string, unknown> = {};
  const set = (path: Path, next: unknown, replaces: boolean): void => {
    for (let depth = 1; depth <= path.length; depth++) {
      const step = path.slice(0, depth);
      const old = valueAt(original, step);
      if (old !== undefined && (isEmpty(old) || (replaces && depth === path.length)))
        before[recordedName(step)] = old;
    }
    value = withValue(value, path, next);
  };
  const append = (path: Path, items: readonly unknown[]): void => {
    if (items.length > 0) set(path, [...listAt(value, path), ...items], false);
  };

  const variables = Object.entries(changes.variables).map(([name, text]) => ({ name, value: text }));
  append([...changes.appPath, 'env'], variables);
  if (changes.addsBeans) {
    const { annotations, volume, mount, variable } = CACHE_BEANS;
    for (const [name, text] of Object.entries(annotations)) set(podAnnotation(specPath, name), text, true);
    append([...specPath, 'volumes'], [volume]);
    append([...changes.appPath, 'volumeMounts'], [mount]);
    append([...changes.appPath, 'env'], [variable]);
  }
  if (changes.hook) set([...changes.appPath, 'lifecycle', 'preStop'], changes.hook, true);
  for (const [key, next] of Object.entries(changes.pod)) set([...specPath, key], next, true);
  append([...specPath, changes.isNative ? 'initContainers' : 'containers'], [changes.sidecar]);
  set(RECORD_PATH, '', false);
  return { value, before };
}

function isNamed(name: string): (item: unknown) => boolean {
  return (item) => valueAt(item, ['name']) === name;
}

/** Takes out what the record lists. Whatever the user has changed since is theirs, and stays. */
export function undoChanges(injected: unknown, specPath: Path, record: InjectionRecord): unknown {
  let value = injected;
  const putBack = (path: Path): void => {
    value = withValue(value, path, record.before?.[recordedName(path)]);
    const parent = path.slice(0, -1);
    if (isEmpty(valueAt(value, parent))) putBack(parent);
  };
  const takeOut = (path: Path, isOurs: (item: unknown) => boolean): void => {
    const items = listAt(value, path);
    const rest = items.filter((item) => !isOurs(item));
    if (rest.length === items.length) return;
    if (rest.length === 0) putBack(path);
    else value = withValue(value, path, rest);
  };

  for (const list of ['initContainers', 'containers']) takeOut([...specPath, list], isNamed(SIDECAR_NAME));
  const containers = listAt(value, [...specPath, 'containers']);
  const hasOurHook = (container: unknown): boolean =>
    valueAt(container, ['lifecycle', 'preStop', 'httpGet', 'path']) === HOOK_PATH;
  const hasOurMount = (container: unknown): boolean =>
    listAt(container, ['volumeMounts']).some(isNamed(CACHE_BEANS.mount.name));
  // The container may have been renamed.
  const index = [isNamed(record.app), hasOurHook, hasOurMount]
    .map((sign) => containers.findIndex(sign))
    .find((found) => found >= 0);
  const appPath = [...specPath, 'containers', index ?? -1];
  if (record.hook && hasOurHook(valueAt(value, appPath))) putBack([...appPath, 'lifecycle', 'preStop']);
  takeOut([...appPath, 'env'], (variable) =>
    Object.entries(record.variables ?? {}).some(
      ([name, text]) => valueAt(variable, ['name']) === name && valueAt(variable, ['value']) === text,
    ),
  );
  if (record.beans) {
    const { annotations, volume, mount, variable } = CACHE_BEANS;
    // A plain value in its place is the user's.
    takeOut([...appPath, 'env'], (item) => isNamed(variable.name)(item) && !valueAt(item, ['value']));
    takeOut([...appPath, 'volumeMounts'], isNamed(mount.name));
    takeOut([...specPath, 'volumes'], isNamed(volume.name));
    for (const path of Object.keys(annotations).map((name) => podAnnotation(specPath, name))) {
      if (valueAt(value, path) !== undefined) putBack(path);
    }
  }
  for (const [key, written] of Object.entries(record.pod ?? {})) {
    if (valueAt(value, [...specPath, key]) === written) putBack([...specPath, key]);
  }
  putBack(RECORD_PATH);
  return value;
}
