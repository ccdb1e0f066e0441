/** The Spring and Dubbo properties that a manifest sets, by whichever of the usual routes. */
import { UnreadableInput } from '../errors.ts';
import { isFields, type Fields, type Path } from '../values.ts';
import { parseDocuments } from '../yaml/documents.ts';
import { escapeReferences, expand, type Environment, type MountedFile } from './environment.ts';
import type { Variable } from './pod-template.ts';
import type { PlacedContainer } from './workload.ts';

export interface Property {
  readonly name: string;
  /** The name as Spring's relaxed binding compares it. */
  readonly key: string;
  readonly origin: 'argument' | 'variable' | 'file';
  /** How an `env` entry would say the value. Missing where none could. */
  readonly source: Omit<Variable, 'name'> | undefined;
  readonly literal: string | undefined;
  /** As it is written, with its references and placeholders. Missing where the input does not show it. */
  readonly text: string | undefined;
  readonly path: Path;
}

const OPTION = /(?<=^|\s)(["']?)(?:--|-D)([\w.[\]-]+)=("[^"]*"|'[^']*'|\S*)/g;
const PLACEHOLDER = /\$\{([\w.-]+)(?::-?([^{}]*))?\}|(?<!\$)\$([A-Za-z_]\w*)/g;
/** Left for envsubst or a pipeline to fill in. The kubelet and the runtime set these other names themselves. */
const UNFILLED = /\$\{(?!HOSTNAME\}|\w+_SERVICE_(?:HOST|PORT))[A-Z][A-Z\d_]*\}/;
const CONFIG_FILE = /^(application|bootstrap|dubbo)[\w.-]*\.(ya?ml|properties)$/;

export function keyOf(name: string): string {
  return name.toLowerCase().replace(/[^a-z\d]/g, '');
}

/** In Spring's order: of two properties with one key, the first wins. */
export function propertiesOf(
  container: PlacedContainer,
  environment: Environment,
  mounted: readonly MountedFile[],
): Property[] {
  const written = (name: string, text: string, origin: Property['origin'], path: Path): Property => {
    const value =
      origin === 'file' && text.includes('${')
        ? undefined
        : withReferences(text, environment, origin === 'variable');
    const source = value === undefined || origin === 'file' ? undefined : { value };
    return {
      name,
      key: keyOf(name),
      origin,
      source,
      literal: value && (UNFILLED.test(value) ? undefined : expand(value, environment)),
      text,
      path,
    };
  };
  const argumentsIn = (text: string, path: Path): Property[] =>
    optionsIn(text).map(([name, value]) => written(name, value, 'argument', path));

  const commandLine = (['command', 'args'] as const).flatMap((field) =>
    container[field].flatMap((word, index) => argumentsIn(word, [...container.path, field, index])),
  );
  const embedded: Property[] = [];
  const variables: Property[] = [];
  for (const [name, { entry, literal, path }] of environment.variables) {
    const text = entry.value ?? escapeReferences(literal ?? '');
    if (keyOf(name) === 'springapplicationjson') {
      embedded.push(...flatten(text).map(([inner, value]) => written(inner, value, 'argument', path)));
    } else {
      embedded.push(...argumentsIn(text, path));
    }
    const { name: _, ...source } = entry;
    const hasPlaceholder = entry.value?.includes('${') && !/password|secret/i.test(name);
    variables.push(
      hasPlaceholder
        ? written(name, text, 'variable', path)
        : { name, key: keyOf(name), origin: 'variable', source, literal, text: entry.value ?? literal, path },
    );
  }
  const files = mounted.flatMap((file) =>
    settingsIn(file).map(([name, value]) => written(name, value, 'file', file.path)),
  );
  return [...commandLine, ...embedded, ...variables, ...files];
}

/** The first of these properties that is set and not empty. */
export function findProperty(properties: readonly Property[], ...names: string[]): Property | undefined {
  return names
    .map(keyOf)
    .map((key) => properties.find((property) => property.key === key))
    .find((property) => property && property.literal !== '');
}

function optionsIn(text: string): [string, string][] {
  return Array.from(text.matchAll(OPTION), ([, opening = '', name = '', value = '']) => [
    name,
    opening && value.endsWith(opening) ? value.slice(0, -1) : value.replace(/^(["'])(.*)\1$/s, '$2'),
  ]);
}

/** Turns Spring's and the shell's ${NAME:default} into the kubelet's $(NAME), which works for the sidecar too. */
function withReferences(
  text: string,
  { variables, unseen }: Environment,
  keepsUnfilled: boolean,
): string | undefined {
  let isKnown = true;
  const converted = text.replace(PLACEHOLDER, (whole, braced?: string, fallback?: string, bare?: string) => {
    const name = braced ?? bare ?? '';
    if (variables.has(name)) return `$(${name})`;
    if (bare || (keepsUnfilled && unseen.length === 0 && UNFILLED.test(whole))) return whole;
    isKnown &&= fallback !== undefined && unseen.length === 0;
    return fallback ?? '';
  });
  return isKnown ? converted : undefined;
}

/** Many workloads often mount one file. The webhook runs for months, so an entry ends with its ConfigMap. */
const flattened = new WeakMap<Fields, Map<string, [string, string][]>>();

function settingsIn({ name: file, content, configMap }: MountedFile): [string, string][] {
  if (!CONFIG_FILE.test(file)) return [];
  if (!file.endsWith('.properties')) {
    const byFile = flattened.get(configMap) ?? new Map<string, [string, string][]>();
    const settings = byFile.get(file) ?? flatten(content);
    flattened.set(configMap, byFile.set(file, settings));
    return settings;
  }
  const lines = content.matchAll(/^[ \t]*([\w.[\]-]+)[ \t]*[=:](.*)$/gm);
  return Array.from(lines, ([, name = '', value = '']) => [name, value.trim()]);
}

/** Nested YAML or JSON as dotted names. What does not parse is the app's to complain about. */
function flatten(text: string): [string, string][] {
  const leaves = (value: unknown, name: string): [string, string][] =>
    isFields(value)
      ? Object.entries(value).flatMap(([key, inner]) => leaves(inner, name ? `${name}.${key}` : key))
      : [[name, typeof value === 'string' ? value : JSON.stringify(value)]];
  try {
    return parseDocuments('', text).flatMap((document) => leaves(document.value, ''));
  } catch (error) {
    if (error instanceof UnreadableInput) return [];
    throw error;
  }
}
