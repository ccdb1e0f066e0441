import { once } from 'node:events';
import { connect, type Socket } from 'node:net';
import { portOf } from '../address.ts';
import { exchange, ExchangeError } from '../http.ts';
import type { Probing } from '../model/ports.ts';
import { dispatcherToApp } from './calls.ts';

const MAX_REPLY_BYTES = 256 * 1024;

export interface ProbeOptions {
  readonly url: URL;
  readonly headers: Readonly<Record<string, string>>;
  readonly timeoutMs: number;
  /** Lets the traffic reader leave the probe out. */
  readonly onConnect: (socket: Socket) => void;
}

/** As the kubelet does it: a new connection each time, any certificate, and a status from 200 to 399. */
export function prepareProbe({ url, headers, timeoutMs, onConnect }: ProbeOptions): Probing['run'] {
  if (url.protocol === 'tcp:') return () => knock(url, timeoutMs);
  const options = {
    dispatcher: dispatcherToApp(onConnect, { rejectUnauthorized: false }),
    headers: { 'user-agent': 'kube-probe/nacos-prestop', accept: '*/*', ...headers },
    reset: true,
    timeoutMs,
    maxBytes: MAX_REPLY_BYTES,
  };
  return () =>
    exchange(url, options).then(
      ({ status, text }) => {
        if (status >= 200 && status < 400) return 'pass';
        return url.pathname === '/ready' && text.trim() === 'false' ? 'dubbo-unregistered' : 'fail';
      },
      (error: unknown) => (error instanceof ExchangeError && error.kind === 'too-large' ? 'pass' : 'fail'),
    );
}

async function knock(url: URL, timeoutMs: number): Promise<'pass' | 'fail'> {
  const socket = connect({ host: url.hostname.replace(/^\[|\]$/g, ''), port: portOf(url) });
  try {
    await once(socket, 'connect', { signal: AbortSignal.timeout(timeoutMs) });
    return 'pass';
  } catch {
    return 'fail';
  } finally {
    socket.on('error', () => {}).destroy();
  }
}
