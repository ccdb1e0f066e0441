import type { IncomingMessage } from 'node:http';
import type { Dispatcher } from 'undici';

export interface Exchange {
  readonly dispatcher: Dispatcher;
  readonly method?: Dispatcher.HttpMethod;
  readonly headers?: Record<string, string>;
  readonly body?: string;
  /** For the whole exchange, from connecting to the last byte. */
  readonly timeoutMs: number;
  readonly maxBytes: number;
  /** Close the connection afterwards. */
  readonly reset?: boolean;
}

export interface Reply {
  readonly status: number;
  readonly text: string;
}

/** No complete answer came. The message is safe to log: it holds no URL. */
export class ExchangeError extends Error {
  constructor(
    readonly kind: 'refused' | 'timeout' | 'no-answer' | 'too-large',
    message: string,
  ) {
    super(message);
  }
}

/** One request, bounded in time and size. Redirects are not followed. */
export function exchange(url: URL, options: Exchange): Promise<Reply> {
  const timeout = new AbortController();
  let timer: NodeJS.Timeout;
  return new Promise<Reply>((resolve, reject) => {
    // undici takes no notice of the signal while it is still connecting.
    const giveUp = (): void => {
      reject(new ExchangeError('timeout', `no answer in ${options.timeoutMs} ms`));
      timeout.abort();
    };
    // If this process was held up, the sockets must be read first: the other side may have been in time.
    timer = setTimeout(() => setImmediate(giveUp), options.timeoutMs);
    read(url, options, timeout.signal).then(resolve, (error: NodeJS.ErrnoException) =>
      reject(
        error instanceof ExchangeError
          ? error
          : new ExchangeError(
              error.code === 'ECONNREFUSED' ? 'refused' : 'no-answer',
              error.code ?? error.name,
            ),
      ),
    );
  }).finally(() => clearTimeout(timer));
}

async function read(url: URL, options: Exchange, signal: AbortSignal): Promise<Reply> {
  const { dispatcher, method = 'GET', headers, body, reset, maxBytes } = options;
  const path = url.pathname + url.search;
  const response = await dispatcher.request({
    origin: url.origin,
    path,
    method,
    headers,
    body,
    reset,
    signal,
  });
  const text = await readAtMost(response.body, maxBytes);
  if (text === undefined) throw new ExchangeError('too-large', `a reply of more than ${maxBytes} bytes`);
  return { status: response.statusCode, text };
}

/** Undefined if the body is larger. The connection then stays open, for a refusal to be sent. */
export async function readBody(message: IncomingMessage, maxBytes: number): Promise<string | undefined> {
  if (announcesMoreThan(message, maxBytes)) return undefined;
  return readAtMost(message.iterator({ destroyOnReturn: false }), maxBytes);
}

export function announcesMoreThan({ headers }: IncomingMessage, maxBytes: number): boolean {
  return Number(headers['content-length']) > maxBytes;
}

async function readAtMost(stream: AsyncIterable<Buffer>, maxBytes: number): Promise<string | undefined> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of stream) {
    size += chunk.length;
    if (size > maxBytes) return undefined;
    chunks.push(chunk);
  }
  return Buffer.concat(chunks).toString();
}
