import * as v from 'valibot';
import { RegistryError, type Clock } from '../model/ports.ts';
import { match, unexpected, type Answer, type Params, type Request, type Send } from './transport.ts';

export interface Credentials {
  /** Secrets are functions, so that a rotated file is read again. */
  readonly user?: { readonly name: string; readonly password: () => string };
  readonly accessKey?: { readonly id: string; readonly secret: () => string };
}

const LOGIN_PATHS = ['/v1/auth/login', '/v3/auth/user/login'];
const RENEW_AT_SHARE_OF_TTL = 0.8;
/** A login costs the server a bcrypt round, so a refused one is not repeated for every request. */
const REFUSED_LOGIN_PAUSE_MS = 2_000;

const Login = v.object({ accessToken: v.pipe(v.string(), v.nonEmpty()), tokenTtl: v.number() });

/** Adds credentials to requests. It logs in only once a server has asked for that. */
export class Auth {
  private token?: { readonly value: string; readonly renewAt: number };
  private loggingIn?: Promise<void>;
  private refusal?: { readonly error: RegistryError; readonly until: number };

  constructor(
    private readonly credentials: () => Credentials,
    private readonly clock: Clock,
  ) {}

  async send(request: Request, send: Send): Promise<Answer> {
    if (this.token && this.clock.now() > this.token.renewAt) {
      // The old token may still be good, and its refusal leads to another login.
      await this.logIn(send).catch(() => {});
    }
    const used = this.token;
    let answer = await send(await this.sign(request));
    if (isRefusal(answer) && !lacksPermission(answer) && this.credentials().user) {
      if (this.token === used) await this.logIn(send);
      answer = await send(await this.sign(request));
    }
    if (isRefusal(answer)) throw this.explain(answer);
    return answer;
  }

  private logIn(send: Send): Promise<void> {
    if (this.refusal && this.clock.now() < this.refusal.until) return Promise.reject(this.refusal.error);
    this.loggingIn ??= this.requestToken(send).finally(() => (this.loggingIn = undefined));
    return this.loggingIn;
  }

  private async requestToken(send: Send): Promise<void> {
    const { user } = this.credentials();
    if (!user) return;
    const form = { username: user.name, password: user.password() };
    for (const path of LOGIN_PATHS) {
      const answer = await send({ method: 'POST', path, form });
      const login = match(answer, Login);
      if (login) {
        const renewAt = this.clock.now() + login.tokenTtl * 1000 * RENEW_AT_SHARE_OF_TTL;
        this.token = { value: login.accessToken, renewAt };
        return;
      }
      // Nacos 2 answers an unknown user with 500, and Nacos 3 a wrong password.
      if (isRefusal(answer) || answer.status === 500) {
        const error = new RegistryError(
          'bad-login',
          `Nacos refused the login of ${JSON.stringify(user.name)}: correct --username or PRESTOP_PASSWORD`,
        );
        this.refusal = { error, until: this.clock.now() + REFUSED_LOGIN_PAUSE_MS };
        throw error;
      }
      if (path === LOGIN_PATHS.at(-1)) throw unexpected(answer);
    }
  }

  private async sign(request: Request): Promise<Request> {
    const { user, accessKey } = this.credentials();
    // The server may have changed to one that is given no login.
    const token = user && this.token;
    return {
      ...request,
      ...(token && { headers: { ...request.headers, authorization: `Bearer ${token.value}` } }),
      ...(accessKey && {
        query: { ...request.query, ...(await signature(accessKey, { ...request.query, ...request.form })) },
      }),
    };
  }

  private explain(answer: Answer): RegistryError {
    const { user, accessKey } = this.credentials();
    if (!user && !accessKey) {
      return new RegistryError(
        'bad-login',
        `${answer.label}: needs a login: set --username and PRESTOP_PASSWORD`,
      );
    }
    const who = JSON.stringify(user?.name ?? 'the access key');
    return new RegistryError(
      'no-permission',
      `${answer.label}: no permission: grant the role of ${who} rw on NAMESPACE:*:naming/*, and set --namespace`,
    );
  }
}

/** Alibaba Cloud MSE's request signature, as the Java client's NamingResourceInjector makes it. */
export async function signature(
  { id, secret }: NonNullable<Credentials['accessKey']>,
  { serviceName = '', groupName }: Params,
  now: number = Date.now(),
): Promise<Params> {
  // Loaded on demand: OpenSSL costs memory that most sidecars never need.
  const { createHmac } = await import('node:crypto');
  const isGrouped = groupName === undefined || `${serviceName}`.includes('@@');
  const resource = isGrouped ? serviceName : `${groupName}@@${serviceName}`;
  const data = serviceName === '' ? `${now}` : `${now}@@${resource}`;
  return { ak: id, data, signature: createHmac('sha1', secret()).update(data).digest('base64') };
}

function isRefusal({ status }: Answer): boolean {
  return status === 401 || status === 403;
}

/** An expired token and a missing permission are both 403. Only the text tells them apart. */
function lacksPermission({ text }: Answer): boolean {
  return /authorization failed/i.test(text);
}
