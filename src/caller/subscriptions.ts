import type { EventEmitter } from 'node:events';
import nacos from 'nacos';
import { groupedName } from '../model/names.ts';
import type { Request } from '../nacos/transport.ts';
import type { Listed } from './pool.ts';

/** What the package has beyond its types. The tests with real Nacos pin each of these. */
interface NamingClient extends nacos.NacosNamingClient {
  close(): Promise<void>;
  readonly _hostReactor: EventEmitter & { readonly _pushReceiver: EventEmitter };
  readonly _beatReactor: { _clientBeatInterval: number; close(): Promise<void> };
}

interface PackageRequest {
  readonly data: Record<string, string>;
  readonly headers: Record<string, string>;
}

const NOT_MODIFIED = { status: 304, data: '' };
const ignore = (): void => {};

/** The `nacos` package's subscriptions, with its traps worked around. */
export class Subscriptions {
  readonly #client: NamingClient;
  readonly #read: (request: Request) => Promise<string>;
  readonly #onError: (error: Error) => void;
  /** By `group@@service`. */
  readonly #changeCounts = new Map<string | undefined, number>();
  readonly #failures = new Map<string | undefined, Error>();

  constructor(
    namespace: string,
    read: (request: Request) => Promise<string>,
    onError: (error: Error) => void,
  ) {
    this.#read = read;
    this.#onError = onError;
    const options = {
      namespace,
      // Never dialled: `read` chooses the server.
      serverList: 'nacos.invalid',
      logger: { ...console, debug: ignore, info: ignore, warn: ignore, error: ignore },
      httpclient: { request: (_url: string, request: PackageRequest) => this.#poll(request) },
    };
    this.#client = new nacos.NacosNamingClient(options) as NamingClient;
    // Without a listener these go to stderr.
    this.#client._hostReactor.on('error', onError);
    this.#client._hostReactor._pushReceiver.on('error', onError);
    // Nothing is registered here, and the heartbeat's 10 s timer would outlive close().
    this.#client._beatReactor._clientBeatInterval = 0;
    void this.#client._beatReactor.close();
  }

  /** Resolves after the first read, whatever came of it. The package passes on no empty list. */
  async add(group: string, service: string, onList: (list: Listed[]) => void): Promise<void> {
    const name = groupedName({ group, service });
    await this.#client.ready();
    // The public subscribe() cannot watch all clusters: it turns "all" into DEFAULT.
    this.#client._hostReactor.on(`${name}_changed`, (list: Listed[]) => {
      this.#changeCounts.set(name, (this.#changeCounts.get(name) ?? 0) + 1);
      onList(list);
    });
    await this.#client.getAllInstances(service, group, '', true);
  }

  /** Why the latest read of this service failed, if it did. */
  failureOf(group: string, service: string): Error | undefined {
    return this.#failures.get(groupedName({ group, service }));
  }

  async close(): Promise<void> {
    await this.#client.ready();
    await this.#client.close();
  }

  async #poll({ data, headers }: PackageRequest): Promise<{ status: number; data: string }> {
    const name = data.serviceName;
    const changesBefore = this.#changeCounts.get(name);
    try {
      const text = await this.#read({
        path: '/v1/ns/instance/list',
        query: data,
        // Nacos pushes only to agents that it knows.
        headers: { 'user-agent': headers['User-Agent'] ?? '' },
      });
      this.#failures.delete(name);
      // A poll that a push overtook would bring back an instance that is already acknowledged.
      return this.#changeCounts.get(name) === changesBefore ? { status: 200, data: text } : NOT_MODIFIED;
    } catch (error) {
      // The package would drop the cause.
      this.#failures.set(name, error as Error);
      this.#onError(error as Error);
      return NOT_MODIFIED;
    }
  }
}
