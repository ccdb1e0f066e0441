import { decode, getBOMEncoding } from 'whatwg-encoding';
import { UnreadableInput } from '../errors.ts';

export interface Source {
  readonly name: string;
  readonly bytes: Buffer;
  readonly text: string;
}

export function decodeSource(name: string, bytes: Buffer): Source {
  const text = decode(bytes, 'UTF-8');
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
  const encode = (content: string): Buffer => {
    if (encoding === null) return Buffer.from(content);
    const bytes = Buffer.from(`\uFEFF${content}`, encoding === 'UTF-8' ? 'utf8' : 'utf16le');
    return encoding === 'UTF-16BE' ? bytes.swap16() : bytes;
  };
  if (!encode(source.text).equals(source.bytes)) {
    const line = source.text.slice(0, source.text.indexOf('\uFFFD')).split('\n').length;
    throw new UnreadableInput(
      `${source.name}:${line}: this is not UTF-8, which kubectl needs too: convert the file, for example with iconv -f GBK -t UTF-8`,
    );
  }
  return encode(text);
}
