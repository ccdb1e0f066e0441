import { Agent } from 'node:http';
import { send, type Reply } from '../http.ts';
import type { ClientOptions, NacosAccess } from './naming.ts';

export type Params = Record<string, string | number | boolean | object | undefined>;

function encode(params: Params): string {
  const given = Object.entries(params).filter(([, value]) => value !== undefined);
  return new URLSearchParams(
    given.map(([name, value]) => [name, typeof value === 'string' ? value : JSON.stringify(value)]),
  ).toString();
}

const FORM = { 'content-type': 'application/x-www-form-urlencoded; charset=UTF-8' };
const MAX_QUERY_LENGTH = 4000;

const keepAlive = new Agent({ keepAlive: true, timeout: 4000 });

// Checking a password costs the server about 100 ms of CPU, so clients share their login.
const logins = new Map<string, Promise<{ token: string; renewAt: number }>>();

async function logIn({ url, username, password }: NacosAccess) {
  const form = {
    method: 'POST',
    headers: FORM,
    body: encode({ username, password }),
  };
  let reply = await send(`${url}/v1/auth/users/login`, form);
  if (reply.status !== 200) reply = await send(`${url}/v3/auth/user/login`, form);
  if (reply.status !== 200) throw new Error(`Login as ${username} failed: ${reply.status} ${reply.body}`);
  const { accessToken, tokenTtl } = JSON.parse(reply.body);
  return { token: accessToken as string, renewAt: Date.now() + (tokenTtl * 1000) / 2 };
}

export async function accessToken(access: NacosAccess): Promise<string | undefined> {
  if (!access.username) return undefined;
  const key = JSON.stringify([access.url, access.username, access.password]);
  const known = await logins.get(key)?.catch(() => undefined);
  if (known && Date.now() < known.renewAt) return known.token;
  const login = logIn(access);
  logins.set(key, login);
  return (await login).token;
}

/** Nacos's HTTP API, with login. */
export class HttpApi {
  readonly access: NacosAccess;
  readonly #options: ClientOptions;

  constructor(access: NacosAccess, options: ClientOptions = {}) {
    this.access = access;
    this.#options = options;
  }

  async call(method: string, path: string, params: Params = {}): Promise<Reply> {
    const { agent = 'nacos-prestop-lab', localAddress } = this.#options;
    const token = await accessToken(this.access);
    // Long metadata does not fit in a URL.
    const inBody = method !== 'GET' && encode(params).length > MAX_QUERY_LENGTH;
    const query = inBody ? { ...params, metadata: undefined } : params;
    return send(`${this.access.url}${path}?${encode(query)}`, {
      method,
      ...(inBody && { body: encode({ metadata: params.metadata }) }),
      localAddress,
      agent: keepAlive,
      headers: {
        'user-agent': agent,
        ...(inBody && FORM),
        ...(token && { authorization: `Bearer ${token}` }),
      },
    });
  }

  /** The body of a 200 answer. Anything else throws. */
  async text(method: string, path: string, params: Params = {}): Promise<string> {
    const { status, body } = await this.call(method, path, params);
    if (status !== 200) throw new Error(`${method} ${path} answered ${status}: ${body.slice(0, 300)}`);
    return body;
  }

  async json(method: string, path: string, params: Params = {}) {
    return JSON.parse(await this.text(method, path, params));
  }

  /** Undefined for a server without a state endpoint, such as r-nacos. */
  async version(): Promise<string | undefined> {
    for (const path of ['/v3/admin/core/state', '/v1/console/server/state']) {
      const { status, body } = await this.call('GET', path);
      if (status !== 200 || !body.startsWith('{')) continue;
      const state = JSON.parse(body);
      return state.data?.version ?? state.version;
    }
    return undefined;
  }

  async isV3(): Promise<boolean> {
    return (await this.version())?.startsWith('3') ?? false;
  }
}
