/** Adds the starter to the app's JVM options, after whatever they hold, and takes it out again. */
import { isNamed, valueAt, withValue } from '../values.ts';
import type { ContainerConfig } from '../workload/container-config.ts';
import { referencesIn } from '../workload/environment.ts';
import { JAVA_OPTIONS, KEPT_JAVA_OPTIONS, NO_SHORT_CACHES, STARTER_OPTION } from '../workload/shared-dir.ts';

/** What stands before the starter's option in an entry that inject added. */
const INHERITED = `$(${JAVA_OPTIONS})`;
const KEPT = `$(${KEPT_JAVA_OPTIONS})`;
const OPTION = `${STARTER_OPTION}(?:${NO_SHORT_CACHES})?`;
const OPTION_AND_SPACE = new RegExp(` ${OPTION}|${OPTION} ?`);

export interface StarterOption {
  readonly text: string;
  /** A source of `envFrom` sets the variable too. */
  readonly isInherited: boolean;
}

/** Undefined where it could keep the JVM from starting: the kubelet leaves an unset $(NAME) as it is. */
export function planStarterOption(
  { container, environment }: ContainerConfig,
  hasShortCaches: boolean,
  note: (text: string) => void,
): StarterOption | undefined {
  const theirs = container.env.findLast(({ name }) => name === JAVA_OPTIONS);
  const isOptional = Object.values(theirs?.valueFrom ?? {}).some((source) => valueAt(source, ['optional']));
  const isReferredTo = container.env.some(({ value }) => referencesIn(value ?? '').includes(JAVA_OPTIONS));
  if (theirs && !hasOwnText(theirs) && (isOptional || isReferredTo)) {
    const why = isOptional ? 'comes from an optional key' : 'is used in another variable';
    note(`the starter is not attached, since ${JAVA_OPTIONS} ${why}: give that a plain value`);
    return undefined;
  }
  const isSet = environment.variables.has(JAVA_OPTIONS);
  if (!isSet && environment.unseen.length > 0)
    note(
      `if ${environment.unseen.join(' or ')} sets ${JAVA_OPTIONS}, add it to the input, or its value is lost`,
    );
  return { text: STARTER_OPTION + (hasShortCaches ? '' : NO_SHORT_CACHES), isInherited: isSet && !theirs };
}

/** No name is written twice: server-side apply refuses that. */
export function withStarter(env: readonly unknown[], { text, isInherited }: StarterOption): unknown[] {
  const index = env.findLastIndex(isNamed(JAVA_OPTIONS));
  if (index < 0) return [...env, { name: JAVA_OPTIONS, value: isInherited ? `${INHERITED} ${text}` : text }];
  const theirs = env[index];
  if (hasOwnText(theirs)) return env.with(index, withValue(theirs, ['value'], `${textOf(theirs)} ${text}`));
  const renamed = withValue(theirs, ['name'], KEPT_JAVA_OPTIONS);
  return [...env.with(index, renamed), { name: JAVA_OPTIONS, value: `${KEPT} ${text}` }];
}

export function withoutStarter(env: readonly unknown[]): unknown[] {
  const rest = env.flatMap((entry) => {
    if (!isNamed(JAVA_OPTIONS)(entry) || !OPTION_AND_SPACE.test(textOf(entry))) return [entry];
    const theirs = withValue(entry, ['value'], textOf(entry).replace(OPTION_AND_SPACE, ''));
    return hasOwnText(theirs) ? [theirs] : [];
  });
  // The user may have added options to the entry that refers to it.
  if (rest.some((entry) => textOf(entry).includes(KEPT))) return rest;
  return rest.map((entry) =>
    isNamed(KEPT_JAVA_OPTIONS)(entry) ? withValue(entry, ['name'], JAVA_OPTIONS) : entry,
  );
}

function hasOwnText(entry: unknown): boolean {
  return !['', INHERITED, KEPT].includes(textOf(entry));
}

function textOf(entry: unknown): string {
  const value = valueAt(entry, ['value']);
  return typeof value === 'string' ? value : '';
}
