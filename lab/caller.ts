import { Agent } from 'node:http';
import { hostPort } from '../src/address.ts';
import { sameAddress } from './clients/naming.ts';
import { sendOk } from './http.ts';

interface Address {
  ip: string;
  port: number;
}

/**
 * A consumer's load balancer: round robin over keep-alive connections, with no retries.
 * Its list cache is the worst case of a real one: a removal takes effect a whole `cacheMs` late.
 */
export class Caller {
  readonly ip: string;
  readonly #cacheMs: number;
  readonly #agent: Agent;
  #entries: { readonly host: Address; readonly expiresAt: number }[] = [];
  #next = 0;

  constructor(ip: string, cacheMs = 0) {
    this.ip = ip;
    this.#cacheMs = cacheMs;
    this.#agent = new Agent({ keepAlive: true, localAddress: ip });
  }

  /** The listener to subscribe with. */
  readonly update = (hosts: Address[]): void => {
    const latestExpiry = performance.now() + this.#cacheMs;
    const withdrawn = this.#entries
      .filter((known) => !hosts.some((host) => sameAddress(host, known.host)))
      .map(({ host, expiresAt }) => ({ host, expiresAt: Math.min(expiresAt, latestExpiry) }));
    this.#entries = [...hosts.map((host) => ({ host, expiresAt: Infinity })), ...withdrawn];
  };

  routesTo(address: Address): boolean {
    return this.#hosts.some((host) => sameAddress(host, address));
  }

  async call(): Promise<string> {
    const hosts = this.#hosts;
    if (hosts.length === 0) throw new Error('no instance to call');
    const { ip, port } = hosts[this.#next++ % hosts.length];
    return sendOk(`http://${hostPort(ip, port)}/`, { agent: this.#agent });
  }

  close(): void {
    this.#agent.destroy();
  }

  /** Like a real cache it checks the age when it is read. A timer could run late, after the calls that are due. */
  get #hosts(): Address[] {
    return this.#entries.filter(({ expiresAt }) => performance.now() < expiresAt).map(({ host }) => host);
  }
}
