import { request, type IncomingHttpHeaders, type RequestOptions } from 'node:http';
import { text } from 'node:stream/consumers';

export interface Reply {
  status: number;
  headers: IncomingHttpHeaders;
  body: string;
}

export interface SendOptions extends Pick<
  RequestOptions,
  'method' | 'headers' | 'agent' | 'localAddress' | 'signal'
> {
  body?: string;
  timeoutMs?: number;
}

/** One request, never retried, on a connection of its own unless an `agent` is given. */
export function send(
  url: string | URL,
  { body, timeoutMs = 30_000, ...options }: SendOptions = {},
): Promise<Reply> {
  return new Promise((resolve, reject) => {
    request(url, { agent: false, signal: AbortSignal.timeout(timeoutMs), ...options }, (response) => {
      const { statusCode: status = 0, headers } = response;
      text(response).then((content) => resolve({ status, headers, body: content }), reject);
    })
      .on('error', reject)
      .end(body);
  });
}

/** The body of a 200 answer. Anything else throws. */
export async function sendOk(url: string | URL, options: SendOptions = {}): Promise<string> {
  const { status, body } = await send(url, options);
  if (status !== 200) throw new Error(`HTTP ${status}: ${body.slice(0, 200)}`);
  return body;
}
