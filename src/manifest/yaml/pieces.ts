/** Cuts a text into pieces that are read one at a time. Syntax trees take some fifty times the room of their text. */
import { UnreadableInput } from '../errors.ts';
import { valueAt } from '../values.ts';
import { parseDocuments, readerOf, type Document, type Reader } from './documents.ts';

/** Where one of several JSON objects in a row begins, as `jq` prints them. */
const NEXT_JSON_OBJECT = /(?=\{)(?<=\}[ \t]*(?:\r?\n)+)/g;
const ITEMS = /^items:[ \t]*(?:#.*)?\r?\n(?:[ \t]*(?:#.*)?\r?\n)*(?=( *)-\s)/gm;

// Memory goes with the number of values rather than bytes, and a file may hold them all on one line.
const MAX_LINES = 500_000;
const LINE_OR_ITEM = /[\n,[]\s*/g;
const MAX_ITEMS = 50_000;

/** Limits how much text is held as trees at one time. */
export class LineBudget {
  #left = MAX_LINES;

  spend(name: string, text: string): void {
    for (const marks = text.matchAll(LINE_OR_ITEM); !marks.next().done;) {
      if (--this.#left < 0)
        throw new UnreadableInput(
          `${name}: the input has over ${MAX_LINES} lines or items: pass it in parts`,
        );
    }
  }
}

export interface Pieces {
  readonly documents: readonly Document[];
  /** Set where each document is an item of one List. */
  readonly listKind?: string;
}

export function piecesOf(name: string, text: string, budget = new LineBudget()): Pieces {
  const read = readerOf(name, text);
  const items = listItemsOf(text, read);
  if (items) return items;
  budget.spend(name, text);
  const starts = [0, ...jsonObjectStarts(text)];
  return { documents: starts.flatMap((start, index) => [...read(start, starts[index + 1] ?? text.length)]) };
}

export function jsonObjectStarts(text: string): number[] {
  return /^\s*\{\s*"/.test(text) ? Array.from(text.matchAll(NEXT_JSON_OBJECT), ({ index }) => index) : [];
}

/** Undefined unless the text is one block-style List whose items can each be read alone, which anchors rule out. */
function listItemsOf(text: string, read: Reader): Pieces | undefined {
  const [head, another] = text.matchAll(ITEMS);
  if (!head || another) return undefined;
  const first = head.index + head[0].length;
  const bounds = itemBounds(text, first, head[1]?.length ?? 0);
  if (bounds.length > MAX_ITEMS) return undefined;
  try {
    const rest = text.slice(0, first) + text.slice(bounds.at(-1));
    new LineBudget().spend('', rest);
    const around = parseDocuments('', rest);
    const [list, ...others] = around.filter(({ value }) => value !== null);
    const listKind = valueAt(list?.value, ['kind']);
    const isList = typeof listKind === 'string' && listKind.endsWith('List');
    if (!isList || others.length > 0 || valueAt(list?.value, ['items']) !== null) return undefined;
    if (list?.anchors.size) return undefined;
    let latest: Document | undefined;
    const documents = bounds.slice(1).map((end, index) => {
      const start = bounds[index] ?? first;
      new LineBudget().spend('', text.slice(start, end));
      return withoutTree(() => {
        if (latest?.start !== start) latest = { ...onlyOf(read(start, end)), start, end };
        return latest;
      });
    });
    return { documents, listKind };
  } catch (error) {
    if (error instanceof UnreadableInput) return undefined;
    throw error;
  }
}

/** Where each item starts, and where the last one ends. */
function itemBounds(text: string, first: number, indent: number): number[] {
  const outerLine = new RegExp(String.raw`(?<=\n)(?: {${indent}}(-)(?=\s)| {0,${indent}}[^\s#])`, 'g');
  outerLine.lastIndex = first;
  const bounds: number[] = [];
  for (const { index, 1: dash } of text.matchAll(outerLine)) {
    bounds.push(index);
    if (!dash) return bounds;
  }
  return [...bounds, text.length];
}

function onlyOf([document, another]: Iterable<Document>): Document {
  if (!document || another || document.anchors.size > 0) throw new UnreadableInput('no item of its own');
  return document;
}

/** Keeps the value, and has the nodes read again when they are needed. */
function withoutTree(read: () => Document): Document {
  const { value, start, end, lineAt } = read();
  return {
    value,
    start,
    end,
    lineAt,
    get root() {
      return read().root;
    },
    get anchors() {
      return read().anchors;
    },
    get reused() {
      return read().reused;
    },
    get inherited() {
      return read().inherited;
    },
  };
}
