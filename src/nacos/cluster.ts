import { messageOf } from '../errors.ts';
import { RegistryError, type Clock } from '../model/ports.ts';
import { within } from '../waiting.ts';
import type { Api } from './api.ts';
import { Auth, type Credentials } from './auth.ts';
import { Node, type Turn } from './node.ts';
import { addressesOf, Connection } from './transport.ts';

/** Once one node has answered, how long the others get before they count as not answering. */
const STRAGGLER_MS = 1_500;
/** With addresses already known, how long a slow DNS server may delay a refresh. */
const DNS_PATIENCE_MS = 200;

export interface Target {
  readonly servers: readonly URL[];
  readonly credentials: Credentials;
}

export interface ClusterOptions {
  /** It may change: an app tells its sidecar only once it has started. */
  readonly target: () => Target;
  readonly ca?: string;
  readonly prefersIpv6: boolean;
  readonly clock: Clock;
  readonly onError: (error: RegistryError) => void;
}

export interface Answers<T> {
  readonly values: T[];
  /** Set if a node gave no answer. */
  readonly doubt?: string;
}

/** The nodes behind the configured servers. */
export class Cluster {
  private readonly auth: Auth;
  private readonly byServer = new Map<string, Map<string, Node>>();
  private resolving?: Promise<void>;
  /** Where this sidecar starts in the list, so that all pods do not ask the first server. */
  private readonly offset = Math.random();

  constructor(private readonly options: ClusterOptions) {
    this.auth = new Auth(() => options.target().credentials, options.clock);
  }

  get nodes(): Node[] {
    return this.options
      .target()
      .servers.flatMap(({ href }) => [...(this.byServer.get(href)?.values() ?? [])]);
  }

  async refresh(): Promise<void> {
    for (const node of this.nodes) node.forgetVersion();
    await this.resolve();
  }

  /** Tries one node after another. A refused login is not tried again: all nodes share their users. */
  async any<T>(work: (api: Api) => Promise<T>, turn?: Turn): Promise<T> {
    let failure: unknown;
    for (const node of await this.byPreference()) {
      try {
        return await this.on(node, work, turn);
      } catch (error) {
        if (!(error instanceof RegistryError) || error.access !== 'unreachable') throw error;
        failure ??= error;
      }
    }
    throw failure;
  }

  /** Asks every node that answers. Rejects only if none does. */
  async all<T>(work: (api: Api) => Promise<T>): Promise<Answers<T>> {
    const nodes = await this.byPreference();
    const asked = nodes.some((node) => !node.isResting) ? nodes.filter((node) => !node.isResting) : nodes;
    const answers = new Map<Node, T>();
    const calls = asked.map(async (node) => void answers.set(node, await this.on(node, work)));
    await Promise.any(calls).catch(({ errors }: AggregateError) => Promise.reject(errors[0]));
    if (answers.size < asked.length)
      await within(this.options.clock, STRAGGLER_MS, Promise.allSettled(calls));

    for (const node of asked) if (!answers.has(node)) node.rest();
    const missing =
      nodes.find((node) => !answers.has(node))?.connection.name ??
      this.options.target().servers.find(({ href }) => !this.byServer.has(href))?.host;
    return { values: [...answers.values()], doubt: missing && `Nacos node ${missing} does not answer` };
  }

  private async on<T>(node: Node, work: (api: Api) => Promise<T>, turn?: Turn): Promise<T> {
    try {
      return await node.use(work, turn);
    } catch (error) {
      if (error instanceof RegistryError) this.options.onError(error);
      throw error;
    }
  }

  private async byPreference(): Promise<Node[]> {
    if (this.nodes.length === 0 || this.nodes.some((node) => node.isResting)) await this.resolve();
    const { nodes } = this;
    const start = Math.floor(this.offset * nodes.length);
    const rotated = [...nodes.slice(start), ...nodes.slice(0, start)];
    return rotated.sort((a, b) => Number(a.isResting) - Number(b.isResting));
  }

  private async resolve(): Promise<void> {
    if (this.nodes.length > 0 && this.resolving) return;
    this.resolving ??= this.resolveAll().finally(() => (this.resolving = undefined));
    await (this.nodes.length > 0
      ? within(this.options.clock, DNS_PATIENCE_MS, this.resolving)
      : this.resolving);
  }

  /** A name that no longer resolves keeps its last addresses. */
  private async resolveAll(): Promise<void> {
    const { target, prefersIpv6, ca, clock, onError } = this.options;
    const { servers } = target();
    const lookups = servers.map(async (server) => {
      const addresses = await addressesOf(server, prefersIpv6);
      const known = this.byServer.get(server.href) ?? new Map<string, Node>();
      const nodeAt = (address: string): Node =>
        known.get(address) ?? new Node(new Connection(server, address, ca), this.auth, clock);
      this.byServer.set(server.href, new Map(addresses.map((address) => [address, nodeAt(address)])));
    });
    const failed = (await Promise.allSettled(lookups)).find((result) => result.status === 'rejected');
    if (this.nodes.length > 0) return;
    const why = failed
      ? `no Nacos name resolves: ${messageOf(failed.reason)}`
      : 'no Nacos server has been found: set --nacos';
    const error = new RegistryError('unreachable', why);
    onError(error);
    throw error;
  }
}
