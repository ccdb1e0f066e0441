import { systemClock } from '../clock.ts';
import { RegistryError } from '../model/ports.ts';
import { Auth, type Credentials } from '../nacos/auth.ts';
import { addressesOf, Connection, unexpected, type Request } from '../nacos/transport.ts';

// The transport's own messages name the sidecar's flags.
const FIXES: Partial<Record<RegistryError['access'], string>> = {
  'bad-login': 'Nacos wants a login and got none that it accepts: check `username` and `password`',
  'no-permission': 'Nacos refused the read: grant this user `r` on the service',
};

/**
 * Makes the `nacos` package's requests for it. The package never sees the password, which it would
 * put in every URL and in its log. It also gains tokens, context paths and private certificates.
 */
export class Servers {
  readonly #urls: readonly URL[];
  readonly #auth: Auth;
  readonly #ca: string | undefined;
  readonly #connections = new Map<string, Connection>();

  constructor(urls: readonly URL[], credentials: Credentials, ca?: string) {
    this.#urls = urls;
    this.#auth = new Auth(() => credentials, systemClock);
    this.#ca = ca;
  }

  /** The body of the first 200, starting at a random server. */
  async read(request: Request): Promise<string> {
    const first = Math.floor(Math.random() * this.#urls.length);
    let failure: unknown;
    for (const url of [...this.#urls.slice(first), ...this.#urls.slice(0, first)]) {
      const addresses = await addressesOf(url, false).catch((error: unknown) => {
        failure = error;
        return [];
      });
      for (const address of addresses) {
        const { send } = this.#connectionTo(url, address);
        try {
          const answer = await this.#auth.send(request, send);
          if (answer.status === 200) return answer.text;
          failure = unexpected(answer);
        } catch (error) {
          const fix = error instanceof RegistryError && FIXES[error.access];
          failure = fix ? new Error(fix) : error;
        }
      }
    }
    throw failure;
  }

  #connectionTo(url: URL, address: string): Connection {
    const key = `${url.href} ${address}`;
    const connection = this.#connections.get(key) ?? new Connection(url, address, this.#ca);
    this.#connections.set(key, connection);
    return connection;
  }
}
