import { isDeepStrictEqual } from 'node:util';
import { isMap, isNode, isPair, isSeq, visit, type ParsedNode, type YAMLMap, type YAMLSeq } from 'yaml';
import { Refusal, UnreadableInput } from '../errors.ts';
import { isEmpty, isFields, type Fields, type Path } from '../values.ts';
import { pairsNamed, parseDocuments, type Document } from './documents.ts';
import {
  columnOf,
  endOf,
  indentBefore,
  lineEnd,
  previousLineEnd,
  startOf,
  withLineBreaksAt,
  type Entry,
} from './layout.ts';
import { renderAfterDash, renderAfterKey, renderFlow, type Style } from './render.ts';

type Collection = YAMLMap.Parsed | YAMLSeq.Parsed;

export interface Edit {
  readonly start: number;
  readonly end: number;
  /** Rendered on demand, since a patch may be worked out only to learn what it overwrites. */
  readonly text: () => string;
}

/** How values were once written, by path. Null stands for a key that came from a merge. */
export type Spellings = Readonly<Record<string, string | null>>;

export interface PatchContext {
  readonly text: string;
  readonly document: Document;
  readonly style: Style;
  readonly isJson: boolean;
  readonly spellings: Spellings;
  /** Values that are rewritten as one piece when any part of them changes. */
  readonly isWhole: (path: Path, value: unknown) => boolean;
  /** What makes a list's item the same one before and after. */
  readonly identityOf: (item: unknown) => unknown;
}

/** The smallest text edits that turn one value into another, and how to spell what they overwrite. */
export class Patch {
  readonly edits: Edit[] = [];
  readonly overwritten: { path: Path; spelling: string | null }[] = [];
  readonly #context: PatchContext;

  constructor(context: PatchContext, node: ParsedNode | null, before: unknown, after: unknown) {
    this.#context = context;
    if (!isMap(node) || !isFields(before) || !isFields(after)) {
      throw new Refusal('the whole workload is an alias: write it out');
    }
    this.#refuseIfReused(node);
    this.#changeMap(node, before, after, []);
  }

  #change(parent: Collection, entry: Entry, before: unknown, after: unknown, path: Path): void {
    if (isDeepStrictEqual(before, after)) return;
    const node = isPair(entry) ? entry.value : entry;
    const spelling = this.#context.spellings[path.join('/')];
    if (typeof spelling === 'string' && this.#spells(parent, entry, spelling, after)) {
      return this.#edit(...this.#valueRange(entry), () => spelling);
    }
    this.#refuseIfReused(node);
    if (!this.#context.isWhole(path, after)) {
      if (isMap(node) && isFields(before) && isFields(after)) {
        const keepsAKey = Object.keys(before).some((key) => key in after);
        if (keepsAKey) return this.#changeMap(node, before, after, path);
      }
      if (isSeq(node) && Array.isArray(before) && Array.isArray(after) && !isEmpty(after)) {
        const keepsAnItem = before.some((item) => this.#isSame(item, after[0]));
        if (keepsAnItem) return this.#changeList(node, before, after, path);
      }
    }
    if (isNode(node)) visit(node, { Node: (_, inner) => this.#refuseIfReused(inner as ParsedNode) });
    this.#replace(parent, entry, before, after, path);
  }

  #replace(parent: Collection, entry: Entry, before: unknown, after: unknown, path: Path): void {
    const { text } = this.#context;
    const [start, valueEnd] = this.#valueRange(entry);
    // A comment after the old value must not end up on the last of the new lines. It stays with its key.
    const takesLines = !parent.flow && typeof after === 'object' && !isEmpty(after);
    const end = takesLines ? lineEnd(text, valueEnd) : valueEnd;
    const written = text.slice(start, end).replaceAll('\r\n', '\n');
    const comment = written.includes('\n') ? '' : text.slice(valueEnd, end).trimEnd();
    if (written !== this.#render(parent, entry, before)) this.overwritten.push({ path, spelling: written });
    this.#edit(start, end, () => this.#render(parent, entry, after).replace(/^:\n/, () => `:${comment}\n`));
  }

  #changeMap(map: YAMLMap.Parsed, before: Fields, after: Fields, path: Path): void {
    const inherited = this.#context.document.inherited.get(map);
    const dropped = new Set<Entry>();
    const added: [string, unknown][] = [];
    for (const key of Object.keys({ ...before, ...after })) {
      if (isDeepStrictEqual(before[key], after[key])) continue;
      const pair = pairsNamed(map, key).at(-1);
      const keyPath = [...path, key];
      const wasMerged = this.#context.spellings[keyPath.join('/')] === null;
      if (!pair) {
        if (key in before) this.overwritten.push({ path: keyPath, spelling: null });
        added.push([key, after[key]]);
      } else if (!(key in after) || (wasMerged && isDeepStrictEqual(inherited?.[key], after[key]))) {
        dropped.add(pair);
      } else {
        this.#change(map, pair, before[key], after[key], keyPath);
      }
    }
    this.#drop(map, dropped);
    for (const [key, value] of added) this.#append(map, value, key);
  }

  #changeList(list: YAMLSeq.Parsed, before: unknown[], after: unknown[], path: Path): void {
    const dropped = new Set<Entry>();
    let kept = 0;
    list.items.forEach((item, index) => {
      if (kept < after.length && this.#isSame(before[index], after[kept])) {
        this.#change(list, item, before[index], after[kept++], [...path, index]);
      } else {
        dropped.add(item);
      }
    });
    this.#drop(list, dropped);
    for (const value of after.slice(kept)) this.#append(list, value);
  }

  #append(parent: Collection, value: unknown, key?: string): void {
    const { text, style } = this.#context;
    const last = parent.items.at(-1);
    if (!last) throw new Error('an empty collection is overwritten, never added to');
    if (parent.flow) {
      const end = endOf(text, last);
      const indent = indentBefore(text, startOf(last));
      const gap = indent === undefined ? ' ' : `\n${indent}`;
      const label = key === undefined ? '' : `${JSON.stringify(key)}: `;
      return this.#edit(end, end, () => `,${gap}${label}${renderFlow(value, style, indent)}`);
    }
    const end = lineEnd(text, endOf(text, last));
    const indent = columnOf(text, parent.range[0]);
    this.#edit(end, end, () =>
      key === undefined
        ? `\n${indent}- ${renderAfterDash(value, style, `${indent}  `)}`
        : `\n${indent}${key}${renderAfterKey(value, style, indent)}`,
    );
  }

  /** The exact reverse of appending, wherever in the collection the entries have since moved. */
  #drop(parent: Collection, dropped: ReadonlySet<Entry>): void {
    if (dropped.size === 0) return;
    const { text } = this.#context;
    const entries: readonly Entry[] = parent.items;
    const markOf = (entry: Entry): number =>
      parent.flow || isPair(entry) ? startOf(entry) : text.lastIndexOf('-', startOf(entry) - 1);
    const sharesFirstLine = parent.flow || indentBefore(text, parent.range[0]) === undefined;
    const firstKept = entries.findIndex((entry) => !dropped.has(entry));
    entries.forEach((entry, index) => {
      if (!dropped.has(entry)) return;
      const previous = entries[index - 1];
      const next = entries[index + 1];
      if (sharesFirstLine && index < firstKept && next) {
        this.#edit(markOf(entry), markOf(next), () => '');
      } else if (parent.flow && previous) {
        this.#edit(endOf(text, previous), endOf(text, entry), () => '');
      } else {
        this.#edit(previousLineEnd(text, markOf(entry)), lineEnd(text, endOf(text, entry)), () => '');
      }
    });
  }

  #isSame(one: unknown, other: unknown): boolean {
    return this.#context.identityOf(one) === this.#context.identityOf(other);
  }

  #valueRange(entry: Entry): [number, number] {
    return [isPair(entry) ? entry.key.range[1] : entry.range[0], endOf(this.#context.text, entry)];
  }

  #edit(start: number, end: number, content: () => string): void {
    this.edits.push({ start, end, text: () => withLineBreaksAt(this.#context.text, end, content()) });
  }

  #render(parent: Collection, entry: Entry, value: unknown): string {
    const { text, style } = this.#context;
    if (parent.flow) {
      return (isPair(entry) ? ': ' : '') + renderFlow(value, style, indentBefore(text, startOf(entry)));
    }
    return isPair(entry)
      ? renderAfterKey(value, style, columnOf(text, parent.range[0]))
      : renderAfterDash(value, style, columnOf(text, startOf(entry)));
  }

  /** Whether an old spelling still gives this value here: the file may have been reformatted since. */
  #spells(parent: Collection, entry: Entry, spelling: string, value: unknown): boolean {
    const { text, document, isJson } = this.#context;
    const pair = isPair(entry) ? `"k"${spelling}` : `"k": ${spelling}`;
    const trial = parent.flow ? `{${pair}}` : `${columnOf(text, parent.range[0])}${pair}\n`;
    try {
      const values = isJson
        ? [JSON.parse(trial)]
        : parseDocuments('', trial, document.anchors).map((parsed) => parsed.value);
      return isDeepStrictEqual(values, [{ k: value }]);
    } catch (error) {
      if (error instanceof UnreadableInput || error instanceof SyntaxError) return false;
      throw error;
    }
  }

  #refuseIfReused(node: ParsedNode | null): void {
    const { reused, lineAt } = this.#context.document;
    const alias = node && reused.get(node);
    if (!alias) return;
    throw new Refusal(
      `the part anchored as &${node.anchor} must change, and the alias on line ${lineAt(alias.range[0])} would change with it: write that alias out`,
    );
  }
}

/** The text from start to end with the edits made. Edits at one offset keep their order: inner ones first. */
export function applyEdits(text: string, start: number, end: number, edits: readonly Edit[]): string {
  let result = '';
  let done = start;
  for (const edit of edits.toSorted((one, other) => one.start - other.start)) {
    result += text.slice(done, edit.start) + edit.text();
    done = edit.end;
  }
  return result + text.slice(done, end);
}
