import { isMap, isPair, isScalar, isSeq, type ParsedNode } from 'yaml';
import type { ParsedPair } from './documents.ts';

/** A map's pair or a list's item. */
export type Entry = ParsedPair | ParsedNode;

export function startOf(entry: Entry): number {
  return (isPair(entry) ? entry.key : entry).range[0];
}

/** Where an entry's own text ends. The parser's ranges take in later comments and line breaks. */
export function endOf(text: string, entry: Entry): number {
  if (isPair(entry)) {
    const { key, value } = entry;
    if (value && value.range[1] > value.range[0]) return endOf(text, value);
    const colon = /(?:[ \t]*:(?:[ \t]+[&!][^\s,\]}]*)*)?/y;
    colon.lastIndex = key.range[1];
    colon.test(text);
    return colon.lastIndex;
  }
  const last = (isMap(entry) || isSeq(entry)) && !entry.flow ? entry.items.at(-1) : undefined;
  if (last) return endOf(text, last);
  const end = entry.range[1];
  return isScalar(entry) && text[end - 1] === '\n' ? breakStart(text, end - 1) : end;
}

function breakStart(text: string, newline: number): number {
  return text[newline - 1] === '\r' ? newline - 1 : newline;
}

export function lineEnd(text: string, offset: number): number {
  const newline = text.indexOf('\n', offset);
  return newline < 0 ? text.length : breakStart(text, newline);
}

/** The blanks before an offset when nothing else is before it on its line. */
export function indentBefore(text: string, offset: number): string | undefined {
  let start = offset;
  while (text[start - 1] === ' ' || text[start - 1] === '\t') start--;
  return start === 0 || text[start - 1] === '\n' ? text.slice(start, offset) : undefined;
}

/** Blanks that reach the offset's column. */
export function columnOf(text: string, offset: number): string {
  return ' '.repeat(offset - (text.lastIndexOf('\n', offset - 1) + 1));
}

export function previousLineEnd(text: string, offset: number): number {
  return breakStart(text, text.lastIndexOf('\n', offset));
}

/** Writes line breaks as the line at the offset does, or on a last line as the one before it. */
export function withLineBreaksAt(text: string, offset: number, lines: string): string {
  if (!lines.includes('\n')) return lines;
  const next = text.indexOf('\n', offset);
  const newline = next < 0 ? text.lastIndexOf('\n') : next;
  return text[newline - 1] === '\r' ? lines.replaceAll('\n', '\r\n') : lines;
}
