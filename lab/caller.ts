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
  #hosts: Address[] = [];
  #latest: Address[] = [];
  #next = 0;

  constructor(ip: string, cacheMs = 0) {
    this.ip = ip;
    this.#cacheMs = cacheMs;
    this.#agent = new Agent({ keepAlive: true, localAddress: ip });
  }

  /** The listener to subscribe with. */
  readonly update = (hosts: Address[]): void => {
    const withdrawn = this.#hosts.filter((known) => !hosts.some((host) => sameAddress(host, known)));
    this.#hosts = [...hosts, ...withdrawn];
    this.#latest = hosts;
    for (const host of withdrawn) setTimeout(() => this.#forget(host), this.#cacheMs).unref();
  };

  routesTo(address: Address): boolean {
    return this.#hosts.some((host) => sameAddress(host, address));
  }

  async call(): Promise<string> {
    if (this.#hosts.length === 0) throw new Error('no instance to call');
    const { ip, port } = this.#hosts[this.#next++ % this.#hosts.length];
    return sendOk(`http://${hostPort(ip, port)}/`, { agent: this.#agent });
  }

  close(): void {
    this.#agent.destroy();
  }

  #forget(address: Address): void {
    if (this.#latest.some((host) => sameAddress(host, address))) return;
    this.#hosts = this.#hosts.filter((host) => !sameAddress(host, address));
  }
}
