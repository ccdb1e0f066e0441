import { lookup } from 'node:dns/promises';
import { Pool, type Dispatcher } from 'undici';
import * as v from 'valibot';
import { canonicalIp, isIpv6 } from '../address.ts';
import { exchange, ExchangeError, type Reply } from '../http.ts';
import { parseJson } from '../json.ts';
import { RegistryError } from '../model/ports.ts';

const TIMEOUT_MS = 5_000;
const PEERS_TIMEOUT_MS = 3_000;
const MAX_REPLY_BYTES = 6 * 1024 * 1024;
/** Tomcat refuses a request whose URL and headers exceed 8 KB, and encoding can make a character nine bytes. */
const MAX_QUERY_VALUE_LENGTH = 400;
// Nacos treats agents that it knows as subscribers or as its own peers.
const USER_AGENT = 'nacos-prestop';

export type Params = Readonly<Record<string, string | number | boolean>>;

export interface Request {
  readonly method?: Dispatcher.HttpMethod;
  /** Below the context path. */
  readonly path: string;
  readonly query?: Params;
  readonly form?: Params;
  readonly headers?: Record<string, string>;
  /** The node waits for its peers, so a time-out says nothing about the node itself. */
  readonly asksPeers?: boolean;
}

export interface Answer extends Reply {
  /** The server and the call, for error messages. */
  readonly label: string;
}

export type Send = (request: Request) => Promise<Answer>;

export class TooLargeError extends RegistryError {}

/** One address of one configured server. */
export class Connection {
  readonly name: string;
  private readonly pool: Pool;

  constructor(
    private readonly server: URL,
    address: string,
    ca: string | undefined,
  ) {
    this.name = canonicalIp(server.hostname) === undefined ? `${server.host} (${address})` : server.host;
    const family = isIpv6(address) ? 6 : 4;
    this.pool = new Pool(server.origin, {
      allowH2: false,
      // The name stays in the Host header and the certificate check; only the address is pinned.
      connect: {
        ca,
        timeout: TIMEOUT_MS,
        lookup: (_name, { all }, done) => done(null, all ? [{ address, family }] : address, family),
      },
    });
  }

  readonly send: Send = async (request) => {
    const { method = 'GET', path, query, form, headers, asksPeers } = withLongValuesInBody(request);
    const url = new URL(this.server.pathname.replace(/\/$/, '') + path, this.server);
    url.search = encode(query ?? {});
    const label = `Nacos ${this.name}, ${method} ${path}`;
    try {
      const reply = await exchange(url, {
        dispatcher: this.pool,
        method,
        headers: {
          'user-agent': USER_AGENT,
          ...(form && { 'content-type': 'application/x-www-form-urlencoded; charset=UTF-8' }),
          ...headers,
        },
        body: form && encode(form),
        timeoutMs: asksPeers ? PEERS_TIMEOUT_MS : TIMEOUT_MS,
        maxBytes: MAX_REPLY_BYTES,
      });
      return { ...reply, label };
    } catch (error) {
      if (!(error instanceof ExchangeError)) throw error;
      const Failure = error.kind === 'too-large' ? TooLargeError : RegistryError;
      throw new Failure('unreachable', `${label}: ${error.message}`);
    }
  };
}

/** One address per node: a dual-stack name would otherwise count each node twice. */
export async function addressesOf(server: URL, prefersIpv6: boolean): Promise<string[]> {
  const literal = canonicalIp(server.hostname);
  if (literal !== undefined) return [literal];
  const all = (await lookup(server.hostname, { all: true })).map(({ address }) => address);
  const preferred = all.filter((address) => isIpv6(address) === prefersIpv6);
  return [...new Set(preferred.length > 0 ? preferred : all)];
}

/** The body, if the answer is a 200 of this shape. */
export function match<T>(answer: Answer, schema: v.GenericSchema<unknown, T>): T | undefined {
  if (answer.status !== 200) return undefined;
  const result = v.safeParse(schema, parseJson(answer.text) ?? answer.text, { abortEarly: true });
  return result.success ? result.output : undefined;
}

export function expect<T>(answer: Answer, schema: v.GenericSchema<unknown, T>): T {
  const body = match(answer, schema);
  if (body === undefined) throw unexpected(answer);
  return body;
}

/** Never quotes the body: a proxy's error page may repeat the request, token included. */
export function unexpected({ label, status }: Answer): RegistryError {
  const what = status === 200 ? 'a reply that is not from Nacos' : `status ${status}`;
  return new RegistryError('unreachable', `${label}: ${what}`);
}

function withLongValuesInBody(request: Request): Request {
  const params = Object.entries(request.query ?? {});
  const long = params.filter(([, value]) => `${value}`.length > MAX_QUERY_VALUE_LENGTH);
  if ((request.method ?? 'GET') === 'GET' || long.length === 0) return request;
  return {
    ...request,
    query: Object.fromEntries(params.filter((param) => !long.includes(param))),
    form: { ...request.form, ...Object.fromEntries(long) },
  };
}

function encode(params: Params): string {
  return new URLSearchParams(
    Object.entries(params).map(([name, value]): [string, string] => [name, `${value}`]),
  ).toString();
}
