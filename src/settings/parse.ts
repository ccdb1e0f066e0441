import { constants } from 'node:os';
import parseDuration from 'parse-duration';
import * as v from 'valibot';
import { canonicalHost, canonicalIp, parseRange, type Alias, type Range } from '../address.ts';
import { MAX_DURATION_MS } from '../duration.ts';
import type { Probe } from '../model/probes.ts';

/** A mistake in what the user typed. Its message is one line that names the fix. */
export class UsageError extends Error {}

export type Parser<T> = (text: string) => T;

export interface Endpoint {
  readonly host?: string;
  readonly port: number;
}

const DEFAULT_NACOS_PORT = '8848';

function refuse(text: string, fix: string): never {
  throw new UsageError(`${JSON.stringify(text)} ${fix}`);
}

export const text: Parser<string> = (value) => value;

export const duration: Parser<number> = (value) => {
  // The library reads a bare number as milliseconds and skips what it does not understand.
  const hasUnits = /^(0|(\d*\.?\d+\s*(ms|s|secs?|seconds?|m|mins?|minutes?|h|hours?)\s*)+)$/i.test(value);
  const ms = hasUnits ? parseDuration(value) : null;
  if (ms === null) refuse(value, 'is not a duration: write it with a unit, such as 90s, 500ms or 1m30s');
  if (ms > MAX_DURATION_MS) refuse(value, 'is too long: the most is 24h');
  return Math.round(ms);
};

export const port: Parser<number> = (value) => {
  if (!/^\d+$/.test(value) || Number(value) < 1 || Number(value) > 65535) {
    refuse(value, 'is not a port: write a number from 1 to 65535');
  }
  return Number(value);
};

export const toggle: Parser<boolean> = (value) => {
  if (/^(true|1|yes|on)$/i.test(value)) return true;
  if (/^(false|0|no|off)$/i.test(value)) return false;
  return refuse(value, 'is not a switch: write true or false');
};

export const ip: Parser<string> = (value) =>
  canonicalIp(value) ?? refuse(value, 'is not an IP address: write one such as 10.1.2.3');

export const range: Parser<Range> = (value) =>
  parseRange(value) ?? refuse(value, 'is not a range: write an address or a CIDR such as 10.1.0.0/16');

export const rangeOrName: Parser<Range | string> = (value) =>
  /^(?=.*[a-z])[\w.-]+$/i.test(value) ? value : range(value);

export const endpoint: Parser<Endpoint> = (value) => {
  const split = value.lastIndexOf(':');
  const host = value.slice(0, Math.max(split, 0));
  const number = value.slice(split + 1);
  // Port 0 asks the system for a free one.
  const parsed = { port: number === '0' ? 0 : port(number) };
  if (host === '') return parsed;
  return { host: host === 'localhost' ? '127.0.0.1' : ip(host), ...parsed };
};

/** Never repeats the value, which may hold a secret. */
export const httpUrl: Parser<URL> = (value) => {
  const url = URL.parse(value.includes('://') ? value : `http://${value}`);
  if (url === null || !['http:', 'https:'].includes(url.protocol)) {
    throw new UsageError('is not an address: write host:port, or an http:// or https:// URL');
  }
  return url;
};

export const probeUrl: Parser<URL | 'none'> = (value) => {
  if (/^none$/i.test(value)) return 'none';
  if (!/^tcp:/i.test(value)) return httpUrl(value);
  const url = URL.parse(value);
  if (!url?.hostname || !url.port) throw new UsageError('needs a host and a port, as in tcp://pod:8080');
  return url;
};

export const count: Parser<number> = (value) =>
  /^[1-9]\d{0,8}$/.test(value) ? Number(value) : refuse(value, 'is not a count: write a whole number from 1');

/** Never repeats the value, which may hold a secret. */
export const headers: Parser<Record<string, string>> = (value) => {
  const parsed: unknown = JSON.parse(json(value));
  const Headers = v.record(
    v.pipe(v.string(), v.regex(/^[\w!#$%&'*+.^`|~-]+$/)),
    v.pipe(v.string(), v.regex(/^[^\r\n]*$/)),
  );
  if (Array.isArray(parsed) || !v.is(Headers, parsed))
    throw new UsageError(`is not a list of headers: write '{"Name":"value"}'`);
  // The kubelet lets a header replace its own, in any case. It sends text as UTF-8.
  return Object.fromEntries(
    Object.entries(parsed).map(([name, each]) => [name.toLowerCase(), Buffer.from(each).toString('latin1')]),
  );
};

export const nacosUrl: Parser<URL> = (value) => {
  const url = httpUrl(value);
  if (url.username !== '' || url.search !== '') {
    throw new UsageError('must hold no credentials and no query: use --username and PRESTOP_PASSWORD');
  }
  // As in the Nacos clients. A URL with a scheme keeps that scheme's port.
  if (!value.includes('://') && !/:\d+(\/|$)/.test(value)) url.port = DEFAULT_NACOS_PORT;
  // The console's address is what people have at hand to paste.
  url.hash = '';
  const path = url.pathname.replace(/\/(index\.html)?$/, '');
  url.pathname = path === '' ? '/nacos' : path;
  return url;
};

/** As Spring and Dubbo register it: `orders-0.orders`, `10.1.2.3:18080`, `[fd00::5]:8080`. */
export const alias: Parser<Alias> = (value) => {
  const bare = canonicalIp(value);
  if (bare !== undefined && !/\]:\d+$/.test(value)) return { host: bare };
  const [, host, number] = /^(\[.+\]|[\w.-]+)(?::(\d+))?$/.exec(value) ?? [];
  if (host === undefined || (/^[\d.]+$|^\[/.test(host) && canonicalIp(host) === undefined)) {
    refuse(value, 'is not an address or a name: write one such as 10.1.2.3:18080 or orders-0.orders');
  }
  return { host: canonicalHost(host), ...(number !== undefined && { port: port(number) }) };
};

const probe: Parser<Probe> = (value) => {
  const [, number, path = '/', period] = /^(?:exec|(\d+)(\/.*)?)@([^@]+)$/i.exec(value) ?? [];
  const periodMs = period === undefined ? 0 : duration(period);
  if (periodMs === 0)
    refuse(value, 'is not a probe: write PORT/PATH@PERIOD, exec@PERIOD or none, as in 8080/health@10s');
  return { ...(number !== undefined && { port: port(number) }), path, periodMs };
};

/** An object, because an empty list would count as unset. */
export const probes: Parser<{ readonly all: readonly Probe[] }> = (value) => ({
  all: /^none$/i.test(value) ? [] : listOf(probe)(value),
});

export const json: Parser<string> = (value) => {
  try {
    JSON.parse(value);
    return value;
  } catch {
    throw new UsageError(`is not JSON: quote it for the shell, as in '{"status":"DOWN"}'`);
  }
};

export const signal: Parser<NodeJS.Signals> = (value) => {
  const name = value.toUpperCase().replace(/^(SIG)?/, 'SIG');
  const match = Object.entries(constants.signals).find(([each, id]) => each === name || `${id}` === value);
  return (
    (match?.[0] as NodeJS.Signals | undefined) ?? refuse(value, 'is not a signal: write one such as SIGTERM')
  );
};

export function oneOf<const T extends string>(...choices: T[]): Parser<T> {
  return (value) =>
    choices.find((choice) => choice === value.toLowerCase()) ??
    refuse(value, `is not known: write one of ${choices.join(', ')}`);
}

/** Takes the full-width comma too, which Chinese input methods type by default. */
export function listOf<T>(item: Parser<T>): Parser<T[]> {
  return (value) =>
    value
      .split(/[\s,;，]+/)
      .filter(Boolean)
      .map(item);
}
