import { DEFAULT_SIDECAR_PORT } from '../address.ts';
import { DEFAULT_GROUP, groupedName, PUBLIC_NAMESPACE } from '../model/names.ts';
import * as parse from '../settings/parse.ts';
import { Acknowledger } from './acknowledge.ts';
import { pickByWeight, Pool, type Instance } from './pool.ts';
import { Servers } from './servers.ts';
import { Subscriptions } from './subscriptions.ts';

export type { Instance };

export interface CallerOptions {
  /** Nacos servers, as `a:8848,b:8848` or as URLs with a context path. */
  readonly nacos: string | readonly string[];
  /** The namespace's id. Default `public`. */
  readonly namespace?: string;
  readonly username?: string;
  readonly password?: string;
  /** PEM certificates to trust for `https://` servers. */
  readonly ca?: string;
  /** The port of the called pods' sidecars. Default 18848. */
  readonly sidecarPort?: number;
  /** Hears of failed reads of Nacos, during which the last list stays in use. Default: a process warning. */
  readonly onError?: (error: Error) => void;
}

export interface ServiceOptions {
  /** Default `DEFAULT_GROUP`. */
  readonly group?: string;
  /** Default: all clusters. */
  readonly clusters?: readonly string[];
}

/** Picks instances of Nacos services, and tells a stopping pod as soon as it can no longer be picked. */
export class Caller {
  readonly #namespace: string;
  readonly #acknowledger: Acknowledger;
  readonly #subscriptions: Subscriptions;
  readonly #pools = new Map<string, Promise<Pool>>();
  #closing?: Promise<void>;

  constructor(options: CallerOptions) {
    const { username, password = '', onError = (error) => process.emitWarning(error.message) } = options;
    const sidecarPort = options.sidecarPort ?? DEFAULT_SIDECAR_PORT;
    const urls = read('nacos', parse.listOf(parse.nacosUrl), [options.nacos].flat().join());
    if (urls.length === 0) throw new TypeError('`nacos` is missing: name the servers, as in "a:8848,b:8848"');
    const user = username ? { name: username, password: () => password } : undefined;
    const servers = new Servers(urls, { user }, options.ca);

    this.#namespace = options.namespace?.trim() || PUBLIC_NAMESPACE;
    this.#acknowledger = new Acknowledger(read('sidecarPort', parse.port, `${sidecarPort}`));
    this.#subscriptions = new Subscriptions(this.#namespace, (request) => servers.read(request), onError);
  }

  /**
   * One instance, at random by weight. Pick again for every request and every retry: an instance that is
   * kept may be acknowledged and stop. Only the first call for a service waits for Nacos.
   */
  async pick(service: string, options: ServiceOptions = {}): Promise<Instance> {
    const { group, clusters = [] } = withDefaults(options);
    const pool = await this.#poolOf(group, service);
    const instance = pickByWeight(pool.instances(clusters));
    if (instance) return instance;
    const where = `${groupedName({ group, service })} in namespace ${this.#namespace}`;
    const why =
      this.#subscriptions.failureOf(group, service)?.message ??
      `Nacos lists no healthy one${clusters.length > 0 ? ` in cluster ${clusters.join(', ')}` : ''}`;
    throw new Error(`No instance of ${where}: ${why}`);
  }

  /** All that `pick` chooses from, for a balancing rule of your own. Not to be kept either. */
  async instances(service: string, options: ServiceOptions = {}): Promise<Instance[]> {
    const { group, clusters } = withDefaults(options);
    return (await this.#poolOf(group, service)).instances(clusters);
  }

  /** Ends the subscriptions. Nothing is left that keeps the process alive. */
  close(): Promise<void> {
    // A first read that ended after the package's close() would start its polling again.
    this.#closing ??= Promise.allSettled(this.#pools.values()).then(async () => {
      await Promise.all([this.#subscriptions.close(), this.#acknowledger.close()]);
    });
    return this.#closing;
  }

  #poolOf(group: string, service: string): Promise<Pool> {
    if (this.#closing) throw new Error('This Caller is closed');
    const name = groupedName({ group, service });
    const pool = this.#pools.get(name) ?? this.#subscribe(group, service);
    this.#pools.set(name, pool);
    return pool;
  }

  async #subscribe(group: string, service: string): Promise<Pool> {
    if (!service || `${group}@${service}`.includes('@@')) {
      throw new TypeError(
        `${JSON.stringify(service)} is not a service name: give its group in the \`group\` option`,
      );
    }
    const pool = new Pool();
    await this.#subscriptions.add(group, service, (list) => {
      for (const gone of pool.replace(list)) {
        const removal = { namespace: this.#namespace, group, service, ip: gone.ip, port: gone.port };
        void this.#acknowledger.send(removal, () => !pool.has(gone));
      }
    });
    return pool;
  }
}

function withDefaults({ group, clusters }: ServiceOptions): ServiceOptions & { group: string } {
  return { group: group || DEFAULT_GROUP, clusters };
}

function read<T>(option: keyof CallerOptions, parser: parse.Parser<T>, text: string): T {
  try {
    return parser(text);
  } catch (error) {
    const message = (error as Error).message.replace(
      '--username and PRESTOP_PASSWORD',
      '`username` and `password`',
    );
    throw new TypeError(`\`${option}\` ${message}`);
  }
}
