/** `inject`'s flags as pod annotations: --drain-time is nacos-prestop/drain-time. The chart's defaults have the same names. */
import { optionsFrom, type InjectFlags } from '../../manifest/flags.ts';
import type { InjectOptions } from '../../manifest/plan/options.ts';
import { listOf, text, toggle, UsageError, type Parser } from '../../settings/parse.ts';
import { bareFlagOf, SETTING_NAMES } from '../../settings/settings.ts';
import { QUANTITIES } from './resources.ts';

const PREFIX = 'nacos-prestop/';

/** By name, without the prefix. */
export type Choices = Readonly<Record<string, string>>;

const FLAGS = new Map<string, readonly [keyof InjectFlags, Parser<unknown>]>([
  ...SETTING_NAMES.map((name) => [bareFlagOf(name), [name, text]] as const),
  ['image', ['image', text]],
  ['container', ['container', text]],
  ['hook', ['hook', text]],
  ['classic', ['classic', toggle]],
  ['replace-hook', ['replaceHook', toggle]],
  ['spring', ['spring', toggle]],
  ['starter', ['starter', toggle]],
  ['short-caches', ['shortCaches', toggle]],
  ['from-secret', ['fromSecret', listOf(text)]],
]);
const OWN = ['inject', 'login-secret', 'image-pull-secret', ...Object.keys(QUANTITIES)];

/** Takes drainTime and DRAIN_TIME for drain-time. An empty value counts as unset. */
export function tidy(entries: Iterable<readonly [string, unknown]>): Choices {
  const kebab = (name: string): string => name.replace(/(?<=[a-z])(?=[A-Z])|_/g, '-').toLowerCase();
  const tidied = Array.from(entries, ([name, value]) => {
    const typed = Array.isArray(value) ? value.join(',') : value;
    return [kebab(name), typeof typed === 'string' ? typed.trim() : JSON.stringify(typed ?? undefined)];
  });
  return Object.fromEntries(tidied.filter(([, value]) => value));
}

export function choicesIn(annotations: Readonly<Record<string, unknown>>): Choices {
  const ours = Object.entries(annotations).filter(([name]) => name.startsWith(PREFIX));
  return tidy(ours.map(([name, value]) => [name.slice(PREFIX.length), value]));
}

export function optionsOf(choices: Choices): InjectOptions {
  const flags = Object.keys(choices)
    .filter((name) => !OWN.includes(name))
    .map((name) => {
      const [flag, parse] = FLAGS.get(name) ?? [];
      if (!flag || !parse)
        throw new UsageError(`${PREFIX}${name} is not known: use the name of one of inject's flags`);
      return [flag, read(choices, name, parse)];
    });
  const given = { spring: true, ...Object.fromEntries(flags) } as InjectFlags;
  return optionsFrom({ ...given, native: !given.classic });
}

export function read<T>(choices: Choices, name: string, parse: Parser<T>): T | undefined {
  const value = choices[name];
  try {
    return value === undefined ? undefined : parse(value);
  } catch (error) {
    throw error instanceof UsageError ? new UsageError(`--${name} ${error.message}`) : error;
  }
}

export const secretName: Parser<string> = (value) => {
  if (/^(?=.{1,253}$)[a-z\d]([a-z\d-]*[a-z\d])?(\.[a-z\d]([a-z\d-]*[a-z\d])?)*$/.test(value)) return value;
  throw new UsageError("is not a Secret's name: write one such as nacos-login");
};

/** The planner's advice, for someone who has annotations and no flags. */
export function inAnnotations(message: string): string {
  return message
    .replace(/\bpass --/g, 'annotate the pod with --')
    .replace(/ \(PRESTOP_\w+\)/, '')
    .replace(/--([a-z][a-z-]*)/g, (flag, name: string) =>
      FLAGS.has(name) || OWN.includes(name) ? PREFIX + name : flag,
    );
}
