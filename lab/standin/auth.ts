import { randomUUID } from 'node:crypto';

export interface Account {
  username: string;
  password: string;
}

const TOKEN_TTL_SECONDS = 18_000;

/** One account with every right. Without an account, auth is off. */
export class Auth {
  readonly #account: Account | undefined;
  readonly #tokens = new Set<string>();

  constructor(account?: Account) {
    this.#account = account;
  }

  logIn(username: string | undefined, password: string | undefined) {
    const account = this.#account;
    if (account && (username !== account.username || password !== account.password)) return undefined;
    const accessToken = randomUUID();
    this.#tokens.add(accessToken);
    return { accessToken, tokenTtl: TOKEN_TTL_SECONDS, globalAdmin: true, username };
  }

  /** Nacos's words for what is wrong with the token, if anything is. */
  refusal(token: string | undefined): string | undefined {
    if (!this.#account) return undefined;
    if (!token) return 'user not found!';
    return this.#tokens.has(token) ? undefined : 'token invalid!';
  }
}
