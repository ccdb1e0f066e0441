/** What inject changes in a workload, and the way back, on plain values. */
import { isEmpty, isNamed, listAt, valueAt, withValue, type Fields, type Path } from '../values.ts';
import { FILL_NAME, HELPER, SHARED_MOUNT, SHARED_VOLUME } from '../workload/shared-dir.ts';
import { HOOK_PATH, SIDECAR_NAME } from '../workload/sidecar.ts';
import { withoutStarter, withStarter, type StarterOption } from './java-options.ts';
import { RECORD_PATH, type InjectionRecord } from './record.ts';

export interface Changes {
  readonly appPath: Path;
  readonly sidecar: Fields;
  readonly isNative: boolean;
  readonly hook: Fields | undefined;
  readonly variables: Readonly<Record<string, string>>;
  readonly hasSharedDir: boolean;
  readonly fill: Fields | undefined;
  readonly starterOption: StarterOption | undefined;
  readonly pod: Readonly<Record<string, number | boolean>>;
}

/** What version 2 added for short caches. */
const BEANS = {
  volume: 'nacos-prestop-short-caches',
  variable: 'SPRING_MAIN_SOURCES',
  annotations: ['nacos-prestop/short-caches', 'nacos-prestop/short-caches-url'],
};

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
  const envPath = [...changes.appPath, 'env'];
  append(envPath, variables);
  if (changes.starterOption) set(envPath, withStarter(listAt(value, envPath), changes.starterOption), false);
  if (changes.hasSharedDir) {
    append([...specPath, 'volumes'], [SHARED_VOLUME]);
    append([...changes.appPath, 'volumeMounts'], [SHARED_MOUNT]);
  }
  if (changes.fill) append([...specPath, 'initContainers'], [changes.fill]);
  if (changes.hook) set([...changes.appPath, 'lifecycle', 'preStop'], changes.hook, true);
  for (const [key, next] of Object.entries(changes.pod)) set([...specPath, key], next, true);
  append([...specPath, changes.isNative ? 'initContainers' : 'containers'], [changes.sidecar]);
  set(RECORD_PATH, '', false);
  return { value, before };
}

/** Takes out what the record lists. Whatever the user has changed since is theirs, and stays. */
export function undoChanges(injected: unknown, specPath: Path, record: InjectionRecord): unknown {
  let value = injected;
  const putBack = (path: Path): void => {
    value = withValue(value, path, record.before?.[recordedName(path)]);
    const parent = path.slice(0, -1);
    if (isEmpty(valueAt(value, parent))) putBack(parent);
  };
  const changeList = (path: Path, change: (items: readonly unknown[]) => unknown[]): void => {
    const items = listAt(value, path);
    const rest = change(items);
    if (rest.length > 0) value = withValue(value, path, rest);
    else if (items.length > 0) putBack(path);
  };
  const takeOut = (path: Path, isOurs: (item: unknown) => boolean): void =>
    changeList(path, (items) => items.filter((item) => !isOurs(item)));

  for (const list of ['initContainers', 'containers']) takeOut([...specPath, list], isNamed(SIDECAR_NAME));
  if (record.sharedDir) takeOut([...specPath, 'initContainers'], isNamed(FILL_NAME));
  const volume = record.sharedDir ? SHARED_VOLUME.name : record.beans && BEANS.volume;
  const containers = listAt(value, [...specPath, 'containers']);
  const hasOurHook = (container: unknown): boolean =>
    valueAt(container, ['lifecycle', 'preStop', 'httpGet', 'path']) === HOOK_PATH ||
    valueAt(container, ['lifecycle', 'preStop', 'exec', 'command', 0]) === HELPER;
  const hasOurMount = (container: unknown): boolean =>
    volume !== undefined && listAt(container, ['volumeMounts']).some(isNamed(volume));
  // The container may have been renamed.
  const index = [isNamed(record.app), hasOurHook, hasOurMount]
    .map((sign) => containers.findIndex(sign))
    .find((found) => found >= 0);
  const appPath = [...specPath, 'containers', index ?? -1];
  if (record.hook && hasOurHook(valueAt(value, appPath))) putBack([...appPath, 'lifecycle', 'preStop']);
  if (record.attached) changeList([...appPath, 'env'], withoutStarter);
  takeOut([...appPath, 'env'], (variable) =>
    Object.entries(record.variables ?? {}).some(
      ([name, text]) => valueAt(variable, ['name']) === name && valueAt(variable, ['value']) === text,
    ),
  );
  if (volume !== undefined) {
    takeOut([...appPath, 'volumeMounts'], isNamed(volume));
    takeOut([...specPath, 'volumes'], isNamed(volume));
  }
  if (record.beans) {
    // A plain value in its place is the user's.
    takeOut([...appPath, 'env'], (item) => isNamed(BEANS.variable)(item) && !valueAt(item, ['value']));
    for (const name of BEANS.annotations) {
      const path = [...specPath.slice(0, -1), 'metadata', 'annotations', name];
      if (valueAt(value, path) !== undefined) putBack(path);
    }
  }
  for (const [key, written] of Object.entries(record.pod ?? {})) {
    if (valueAt(value, [...specPath, key]) === written) putBack([...specPath, key]);
  }
  putBack(RECORD_PATH);
  return value;
}
