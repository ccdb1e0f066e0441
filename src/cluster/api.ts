import { once } from 'node:events';
import { request as httpRequest, type IncomingMessage } from 'node:http';
import { request as httpsRequest, type RequestOptions } from 'node:https';
import { createInterface } from 'node:readline';
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { messageOf } from '../errors.ts';
import { readBody } from '../http.ts';
import { parseJson } from '../json.ts';
import { valueAt } from '../manifest/values.ts';

const TIMEOUT_MS = 30_000;
const MAX_REPLY_BYTES = 128 * 2 ** 20;
const PAGE_SIZE = 250;
const WATCH_SECONDS = 300;
/** How long one login and its connections are used. Tokens and certificates are replaced while we run. */
const LOGIN_MS = 30_000;

export interface Call {
  readonly method?: 'POST' | 'PUT' | 'PATCH';
  readonly body?: object;
  readonly headers?: Readonly<Record<string, string>>;
  readonly timeoutMs?: number;
  readonly maxBytes?: number;
  readonly signal?: AbortSignal;
}

export interface Change<T> {
  readonly type: string;
  readonly object: T;
}

export class ApiError extends Error {
  constructor(
    /** 0 when no answer came. */
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

export function statusOf(error: unknown): number | undefined {
  return error instanceof ApiError ? error.status : undefined;
}

/** For a `catch`: these statuses give undefined. */
export function allowing(...statuses: number[]): (error: unknown) => undefined {
  return (error) => {
    if (!statuses.includes(statusOf(error) ?? NaN)) throw error;
    return undefined;
  };
}

/** The path of a kind's objects in one namespace, or in all. */
export function pathOf(plural: string, namespace?: string, group = 'api/v1'): string {
  return `/${group}${namespace === undefined ? '' : `/namespaces/${encodeURIComponent(namespace)}`}/${plural}`;
}

/**
 * The Kubernetes API on plain JSON, with the official client's logins and proxies.
 * Its typed calls drop fields that they do not know, and its watch fails after 30 s without a change.
 */
export class Api {
  readonly server: string;
  private login?: { readonly at: number; readonly options: Promise<RequestOptions> };

  constructor(readonly config: KubeConfig) {
    this.server = config.getCurrentCluster()?.server ?? '';
  }

  async json<T>(path: string, call?: Call): Promise<T> {
    const value = parseJson(await this.text(path, call));
    if (typeof value !== 'object' || value === null) throw new ApiError(200, 'the answer is no JSON object');
    return value as T;
  }

  async text(path: string, call: Call = {}): Promise<string> {
    const { status, text } = await this.exchange(path, call).catch((error: unknown) => {
      const isLate = error instanceof Error && error.name === 'AbortError';
      throw new ApiError(0, isLate ? 'no answer in time' : messageOf(error));
    });
    if (status < 300) return text;
    const message = valueAt(parseJson(text), ['message']);
    throw new ApiError(status, typeof message === 'string' ? message : `HTTP ${status}`);
  }

  /** Gives the objects page by page, and resolves with the list's version. */
  async each<T>(path: string, take: (item: T) => void, query: Record<string, string> = {}): Promise<string> {
    for (let next = ''; ;) {
      const search = new URLSearchParams({
        ...query,
        limit: `${PAGE_SIZE}`,
        ...(next && { continue: next }),
      });
      const { items, metadata } = await this.json<Page<T>>(`${path}?${search.toString()}`);
      for (const item of items ?? []) take(item);
      next = metadata?.continue ?? '';
      if (!next) return metadata?.resourceVersion ?? '';
    }
  }

  async list<T>(path: string, query?: Record<string, string>): Promise<T[]> {
    const items: T[] = [];
    await this.each<T>(path, (item) => items.push(item), query);
    return items;
  }

  /** Gives changes until the server ends the watch. */
  async *watch<T>(
    path: string,
    query: Record<string, string>,
    signal: AbortSignal,
  ): AsyncGenerator<Change<T>> {
    const search = new URLSearchParams({
      ...query,
      watch: 'true',
      allowWatchBookmarks: 'true',
      timeoutSeconds: `${WATCH_SECONDS}`,
    });
    const timeoutMs = WATCH_SECONDS * 1000 + TIMEOUT_MS;
    const response = await this.open(`${path}?${search.toString()}`, { signal, timeoutMs });
    try {
      if (response.statusCode !== 200)
        throw new ApiError(response.statusCode ?? 0, `HTTP ${response.statusCode}`);
      for await (const line of createInterface(response)) {
        const change = parseJson(line);
        if (change) yield change as Change<T>;
      }
    } finally {
      response.destroy();
    }
  }

  private async exchange(path: string, call: Call): Promise<{ status: number; text: string }> {
    const { maxBytes = MAX_REPLY_BYTES } = call;
    const response = await this.open(path, call);
    const text = await readBody(response, maxBytes);
    if (text !== undefined) return { status: response.statusCode ?? 0, text };
    response.destroy();
    throw new Error(`an answer of more than ${maxBytes} bytes`);
  }

  private async open(path: string, call: Call): Promise<IncomingMessage> {
    const { method, body, timeoutMs = TIMEOUT_MS } = call;
    const { agent, auth, headers: login } = await this.options();
    const patch = Array.isArray(body) ? 'json-patch+' : 'merge-patch+';
    const headers = Object.assign(
      { 'user-agent': 'nacos-prestop', ...call.headers },
      body && { 'content-type': `application/${method === 'PATCH' ? patch : ''}json` },
      login,
    );
    const send = this.server.startsWith('http:') ? httpRequest : httpsRequest;
    const timeout = AbortSignal.timeout(timeoutMs);
    const signal = call.signal ? AbortSignal.any([call.signal, timeout]) : timeout;
    const request = send(this.server + path, { agent, auth, method, headers, signal });
    // A later error also ends the response.
    request.on('error', () => {}).end(body && JSON.stringify(body));
    const [response] = (await once(request, 'response')) as [IncomingMessage];
    return response;
  }

  private options(): Promise<RequestOptions> {
    if (!this.login || performance.now() > this.login.at + LOGIN_MS) {
      const options: RequestOptions = { timeout: LOGIN_MS };
      // One KubeConfig keeps its first agent, with the certificates of that time.
      const config = new KubeConfig();
      config.loadFromOptions(this.config);
      const applied = config.applyToHTTPSOptions(options).then(() => {
        Object.assign(options.agent ?? {}, { keepAlive: true });
        return options;
      });
      this.login = { at: performance.now(), options: applied };
    }
    return this.login.options;
  }
}

interface Page<T> {
  readonly items?: readonly T[] | null;
  readonly metadata?: { readonly continue?: string; readonly resourceVersion?: string };
}
