import { Client } from 'undici';
import * as v from 'valibot';
import { canonicalIp, hostPort, isHostAddress, LOOPBACK } from '../address.ts';
import { MAX_DURATION_MS } from '../duration.ts';
import { exchange, ExchangeError, parseJson } from '../http.ts';
import type { AskCaller } from '../model/ports.ts';

const TIMEOUT_MS = 500;
const MAX_REPLY_BYTES = 1_024;

const Declaration = v.object({ cacheMs: v.pipe(v.number(), v.minValue(0), v.maxValue(MAX_DURATION_MS)) });

/** A subscriber's address is whatever it reported, so the question goes only to our own port number. */
export function askCallerOn(port: () => number, excluded: readonly string[]): AskCaller {
  return async (address) => {
    const isOurs = excluded.includes(address) || LOOPBACK.includes(address);
    if (canonicalIp(address) !== address || !isHostAddress(address) || isOurs) return 'none';
    const url = new URL(`http://${hostPort(address, port())}/caller`);
    const dispatcher = new Client(url.origin, { connectTimeout: TIMEOUT_MS });
    try {
      const { status, text } = await exchange(url, {
        dispatcher,
        timeoutMs: TIMEOUT_MS,
        maxBytes: MAX_REPLY_BYTES,
      });
      const body = parseJson(text);
      return status === 200 && v.is(Declaration, body) ? body.cacheMs : 'none';
    } catch (error) {
      return error instanceof ExchangeError && error.kind === 'no-answer' ? 'silent' : 'none';
    } finally {
      void dispatcher.destroy();
    }
  };
}
