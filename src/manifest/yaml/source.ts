import { isUtf8 } from 'node:buffer';
import { decode, getBOMEncoding } from 'whatwg-encoding';
import { UnreadableInput } from '../errors.ts';

export interface Source {
  readonly name: string;
  readonly bytes: Buffer;
  readonly text: string;
}

/** kubectl reads past bytes that are not UTF-8, such as a GBK comment. Each is held as a private-use character. */
const STRAY_BYTE_BASE = 0x10_fe00;
const STRAY_BYTE = /([\u{10fe80}-\u{10feff}])/u;
const NOT_ASCII = /[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}|[\xf0-\xf4][\x80-\xbf]{3}|[\x80-\xff]/g;

function hasStrayBytes(bytes: Buffer): boolean {
  return !getBOMEncoding(bytes)?.startsWith('UTF-16') && !isUtf8(bytes);
}

function decodeKeepingStrayBytes(bytes: Buffer): string {
  const text = bytes.toString('latin1').replace(NOT_ASCII, (match) => {
    const sequence = Buffer.from(match, 'latin1');
    return isUtf8(sequence)
      ? sequence.toString()
      : String.fromCodePoint(...Array.from(sequence, (byte) => STRAY_BYTE_BASE + byte));
  });
  return text.replace(/^\uFEFF/, '');
}

/** UTF-8, with the source's stray bytes as they were. */
export function encodeAsUtf8(source: Source, text: string): Buffer {
  if (!hasStrayBytes(source.bytes)) return Buffer.from(text);
  const encode = (part: string, index: number): Buffer =>
    index % 2 === 0 ? Buffer.from(part) : Buffer.of((part.codePointAt(0) ?? 0) - STRAY_BYTE_BASE);
  return Buffer.concat(text.split(STRAY_BYTE).map(encode));
}

function endsLinesInCr(bytes: Buffer): boolean {
  return bytes.includes('\r') && !bytes.includes('\n');
}

export function decodeSource(name: string, bytes: Buffer): Source {
  const decoded = hasStrayBytes(bytes) ? decodeKeepingStrayBytes(bytes) : decode(bytes, 'UTF-8');
  const text = endsLinesInCr(bytes) ? decoded.replaceAll('\r', '\n') : decoded;
  if (text.includes('\0')) {
    throw new UnreadableInput(
      `${name}: this is not text, or is UTF-16 with no byte-order mark: save it as UTF-8`,
    );
  }
  // Kubernetes takes one for a line break and the parser does not, so a comment could hide the rest.
  if (/\r(?!\n)/.test(text))
    throw new UnreadableInput(`${name}: a line ends in a bare CR: save it with LF or CRLF`);
  return { name, bytes, text };
}

/** New text in the source's own encoding. Refuses a source whose bytes did not survive decoding. */
export function encodeLike(source: Source, text: string): Buffer {
  const encoding = getBOMEncoding(source.bytes);
  const encode = (lines: string): Buffer => {
    const content = endsLinesInCr(source.bytes) ? lines.replaceAll('\n', '\r') : lines;
    if (encoding === null) return encodeAsUtf8(source, content);
    if (encoding === 'UTF-8') return encodeAsUtf8(source, `\uFEFF${content}`);
    const bytes = Buffer.from(`\uFEFF${content}`, 'utf16le');
    return encoding === 'UTF-16BE' ? bytes.swap16() : bytes;
  };
  if (!encode(source.text).equals(source.bytes)) {
    throw new UnreadableInput(`${source.name}: its encoding is damaged: save it as UTF-8`);
  }
  return encode(text);
}
