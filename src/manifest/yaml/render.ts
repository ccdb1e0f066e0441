import { isMap, isSeq, stringify, type ParsedNode } from 'yaml';
import { pairsNamed } from './documents.ts';
import { indentBefore, startOf } from './layout.ts';

/** How the surrounding text is indented. */
export interface Style {
  readonly step: string;
  readonly indentLists: boolean;
}

export function styleOf(text: string, workload: ParsedNode | null, podSpec: ParsedNode | null): Style {
  const stepInto = (parent: ParsedNode | null, key: string): string | undefined => {
    const pair = pairsNamed(parent, key).at(-1);
    const child = pair?.value;
    if (!pair || !(isMap(child) || isSeq(child)) || !child.items[0]) return undefined;
    const outer = indentBefore(text, startOf(pair));
    const inner = indentBefore(text, child.flow ? startOf(child.items[0]) : child.range[0]);
    return outer === undefined ? undefined : inner?.slice(outer.length);
  };
  return { step: stepInto(workload, 'spec') || '  ', indentLists: stepInto(podSpec, 'containers') !== '' };
}

// JSON leaves these as they are, but Kubernetes' YAML parser rejects them or takes them for line breaks.
const UNPRINTABLE = /[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g;

/** JSON, which is also YAML's flow style. On one line unless an indent is given. */
export function renderFlow(value: unknown, style: Style, indent?: string): string {
  const json = JSON.stringify(value, null, indent === undefined ? undefined : style.step);
  return json
    .replace(UNPRINTABLE, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`)
    .replaceAll('\n', `\n${indent}`);
}

/** What follows a key in block style, from its colon on. */
export function renderAfterKey(value: unknown, style: Style, indent: string): string {
  const flow = flowIfUnprintable(value, style);
  return flow ? `: ${flow}` : renderBlock({ k: value }, style, indent).slice('k'.length);
}

/** What follows a list's dash in block style. */
export function renderAfterDash(value: unknown, style: Style, indent: string): string {
  return flowIfUnprintable(value, style) ?? renderBlock(value, style, indent);
}

function flowIfUnprintable(value: unknown, style: Style): string | undefined {
  return JSON.stringify(value).search(UNPRINTABLE) < 0 ? undefined : renderFlow(value, style);
}

/** Most workloads of one input get the same sidecar. */
const rendered = new Map<string, string>();

function renderBlock(value: unknown, style: Style, indent: string): string {
  const key = JSON.stringify([value, style]);
  const yaml = rendered.get(key) ?? toYaml(value, style);
  rendered.set(key, yaml);
  return yaml.replaceAll('\n', `\n${indent}`);
}

function toYaml(value: unknown, style: Style): string {
  return stringify(value, {
    compat: 'yaml-1.1',
    indent: Math.max(2, style.step.length),
    indentSeq: style.indentLists,
    aliasDuplicateObjects: false,
    // One line a value: a block scalar would swallow the comments that follow it.
    blockQuote: false,
    lineWidth: 0,
    doubleQuotedAsJSON: true,
  }).slice(0, -'\n'.length);
}
