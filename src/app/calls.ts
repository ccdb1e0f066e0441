import type { Socket } from 'node:net';
import { unescape } from 'node:querystring';
import { Agent, buildConnector } from 'undici';
import { messageOf } from '../errors.ts';
import { exchange } from '../http.ts';

const TIMEOUT_MS = 30_000;
const MAX_REPLY_BYTES = 64 * 1024;

export interface Call {
  readonly method: 'GET' | 'POST';
  readonly url: URL;
  readonly body?: string;
}

export function callTo(url: URL, body: string | undefined): Call {
  return { method: body === undefined ? 'GET' : 'POST', url, body };
}

/** The call that undoes Dubbo's QoS commands or Spring's service registry endpoint. */
export function onlineCallFor({ url, body }: Call): Call | undefined {
  const status = /"(DOWN|OUT_OF_SERVICE)"/i;
  if (body !== undefined && status.test(body)) return callTo(url, body.replace(status, '"UP"'));
  const command = /^\/(offline|gracefulShutdown)/;
  if (body !== undefined || !command.test(url.pathname)) return undefined;
  const online = new URL(url);
  online.pathname = url.pathname.replace(command, '/online');
  return callTo(online, undefined);
}

/** `onConnect` lets the traffic reader leave the sidecar's own calls out. */
export function dispatcherToApp(
  onConnect: (socket: Socket) => void,
  options: buildConnector.BuildOptions = {},
): Agent {
  const connect = buildConnector({ ...options, allowH2: false });
  return new Agent({
    connect: (target, done) =>
      connect(target, (...result) => {
        if (result[1]) onConnect(result[1]);
        done(...result);
      }),
  });
}

export function prepareCall(
  name: string,
  call: Call,
  onConnect: (socket: Socket) => void,
): () => Promise<void> {
  const { username, password } = call.url;
  // decodeURIComponent would throw on a password with a bare percent sign.
  const login = Buffer.from(unescape(`${username}:${password}`)).toString('base64');
  const dispatcher = dispatcherToApp(onConnect);
  const headers = {
    ...(call.method === 'POST' && { 'content-type': 'application/json' }),
    ...(username !== '' && { authorization: `Basic ${login}` }),
  };
  const { method, body } = call;
  const options = {
    dispatcher,
    method,
    headers,
    body,
    reset: true,
    timeoutMs: TIMEOUT_MS,
    maxBytes: MAX_REPLY_BYTES,
  };

  return async () => {
    // The URL may hold a secret, so errors name the setting instead.
    const { status } = await exchange(call.url, options).catch((error: unknown) => {
      throw new Error(`${name} failed: ${messageOf(error)}`);
    });
    if (status >= 300) throw new Error(`${name} answered with status ${status}`);
  };
}
