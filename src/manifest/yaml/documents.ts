import {
  Composer,
  isAlias,
  isMap,
  isScalar,
  isSeq,
  LineCounter,
  Parser,
  type CST,
  type Pair,
  type ParsedNode,
  type Tags,
  type YAMLError,
  type YAMLMap,
} from 'yaml';
import { RENDER_FIRST, UnreadableInput } from '../errors.ts';
import { isFields, type Fields, type Path } from '../values.ts';
import { lenientLexer } from './lexer.ts';
import { explain } from './syntax-error.ts';

export type ParsedPair = Pair<ParsedNode, ParsedNode | null>;

export interface Anchor {
  readonly node: ParsedNode;
  readonly value: unknown;
  readonly size: number;
}

/** One YAML or JSON document: its plain value, and the nodes that say where each part is written. */
export interface Document {
  readonly root: ParsedNode | null;
  readonly value: unknown;
  readonly start: number;
  readonly end: number;
  readonly anchors: ReadonlyMap<string, Anchor>;
  /** For each anchored node that is used again, one of its aliases. */
  readonly reused: ReadonlyMap<ParsedNode, ParsedNode>;
  /** What each map takes from its merge keys. */
  readonly inherited: ReadonlyMap<ParsedNode, Fields>;
  readonly lineAt: (offset: number) => number;
}

const MAX_ALIASED_VALUES = 1_000_000;
const MAX_DEPTH = 200;
const APOSTROPHE = '\u{10fe27}';

// Kubernetes reads YAML 1.1 (`yes` is true, 0644 is octal), but without its dates and base-60 numbers.
const withoutTimes = (tags: Tags): Tags =>
  tags.filter((tag) => typeof tag === 'string' || !(tag.tag.endsWith(':timestamp') || tag.format === 'TIME'));

/** Reads the documents between two offsets of a text. */
export type Reader = (from: number, to: number) => Iterable<Document>;

export function parseDocuments(name: string, text: string, anchors?: Document['anchors']): Document[] {
  return [...readerOf(name, text, anchors)(0, text.length)];
}

export function readerOf(name: string, text: string, anchors?: Document['anchors']): Reader {
  const lines = new LineCounter();
  lines.addNewLine(0);
  for (let at = text.indexOf('\n'); at >= 0; at = text.indexOf('\n', at + 1)) lines.addNewLine(at + 1);
  const lineAt = (offset: number): number => lines.linePos(offset).line;
  const fail = (offset: number, cause: string): never => {
    throw new UnreadableInput(`${name}:${lineAt(offset)}: ${cause}`);
  };
  return function* (from, to) {
    // Repeated keys are common in real manifests, and kubectl takes the last.
    const composer = new Composer({ version: '1.1', customTags: withoutTimes, uniqueKeys: false });
    for (const document of composer.compose(tokensOf(text, from, to))) {
      const [start, , end] = document.range;
      const error = document.errors.find(stopsKubectl);
      if (error) fail(...explain(error, text, start));
      const root = document.contents;
      yield { root, start, end, lineAt, ...evaluate(root, text, new Map(anchors), fail) };
    }
  };
}

function* tokensOf(text: string, from: number, to: number): Generator<CST.Token> {
  const parser = new Parser();
  parser.offset = from;
  for (const lexeme of lenientLexer().lex(text.slice(from, to)))
    yield* parser.next(withoutEscapedApostrophes(lexeme));
  yield* parser.end();
}

/** kubectl takes \' inside double quotes, and the library does not. Its stand-in is as long, so offsets hold. */
function withoutEscapedApostrophes(lexeme: string): string {
  return lexeme.startsWith('"')
    ? lexeme.replace(/\\./g, (pair) => (pair === "\\'" ? APOSTROPHE : pair))
    : lexeme;
}

/** kubectl takes a comment right after a closing quote or bracket. */
function stopsKubectl({ message }: YAMLError): boolean {
  return !message.startsWith('Comments must be separated');
}

/** Like the library's toJS, but it also notes what is shared, and limits aliases by their size. */
function evaluate(
  root: ParsedNode | null,
  text: string,
  anchors: Map<string, Anchor>,
  fail: (offset: number, cause: string) => never,
): Pick<Document, 'value' | 'anchors' | 'reused' | 'inherited'> {
  const reused = new Map<ParsedNode, ParsedNode>();
  const inherited = new Map<ParsedNode, Fields>();
  let written = 0;
  let aliased = 0;

  function valueOf(node: ParsedNode | null, depth: number): unknown {
    if (node === null) return null;
    if (depth > MAX_DEPTH) fail(node.range[0], `nested more than ${MAX_DEPTH} levels deep`);
    if (isAlias(node)) {
      const anchor = anchors.get(node.source) ?? fail(node.range[0], 'this alias has no anchor before it');
      aliased += anchor.size;
      if (aliased > MAX_ALIASED_VALUES) {
        fail(node.range[0], `aliases expand to more than ${MAX_ALIASED_VALUES} values`);
      }
      reused.set(anchor.node, node);
      return anchor.value;
    }
    const sizeBefore = written++ + aliased;
    let value: unknown;
    if (isScalar(node) && typeof node.value === 'string') value = node.value.replaceAll(APOSTROPHE, "'");
    else if (isScalar(node)) value = typeof node.value === 'symbol' ? '<<' : node.value;
    else if (isSeq(node)) value = node.items.map((item) => valueOf(item, depth + 1));
    else value = isMap(node) ? fieldsOf(node, depth + 1) : null;
    if (node.anchor) anchors.set(node.anchor, { node, value, size: written + aliased - sizeBefore });
    return value;
  }

  function fieldsOf(map: YAMLMap.Parsed, depth: number): unknown {
    if (text.startsWith('{{', map.range[0]) && map.flow) {
      // A bare {{IMAGE}} for a pipeline to fill in can stay, as long as nothing needs its value.
      const placeholder = text.slice(map.range[0], map.range[1]);
      return /^\{\{\s*[\w-]+\s*\}\}$/.test(placeholder) ? placeholder : fail(map.range[0], RENDER_FIRST);
    }
    const asWritten = map.flow ? text.slice(map.range[0], map.range[1]) : '';
    if (/^\{[A-Z][A-Z\d_]*\}$/.test(asWritten)) return asWritten;
    const own: [string, unknown][] = [];
    const merged: unknown[] = [];
    for (const pair of map.items) {
      const key = valueOf(pair.key, depth);
      const value = valueOf(pair.value, depth);
      if (key === '<<') merged.push(value);
      // Files that were joined with `cat` keep their byte-order marks.
      else own.push([typeof key === 'string' ? key.replace(/^\uFEFF/, '') : JSON.stringify(key), value]);
    }
    if (merged.length === 0) return Object.fromEntries(own);
    const base = Object.fromEntries(merged.flat().filter(isFields).reverse().flatMap(Object.entries));
    inherited.set(map, base);
    return { ...base, ...Object.fromEntries(own) };
  }

  return { value: valueOf(root, 0), anchors, reused, inherited };
}

export function pairsNamed(node: ParsedNode | null, key: string | number): ParsedPair[] {
  return isMap(node) ? node.items.filter((pair) => isScalar(pair.key) && pair.key.value === key) : [];
}

/** Follows a path as far as it is written out, which is short of its end at an alias or a missing key. */
export function locate(
  document: Document,
  path: Path,
): { node: ParsedNode | null; line: number; exact: boolean } {
  let node = document.root;
  let offset = node?.range[0] ?? document.start;
  for (const step of path) {
    const pair = pairsNamed(node, step).at(-1);
    const item = isSeq(node) && typeof step === 'number' ? node.items[step] : undefined;
    const mark = pair?.key ?? item;
    if (!mark) return { node, line: document.lineAt(offset), exact: false };
    offset = mark.range[0];
    node = pair ? pair.value : mark;
  }
  return { node, line: document.lineAt(offset), exact: true };
}
