import { randomInt } from 'node:crypto';
import { mkdtemp, rm } from 'node:fs/promises';
import { getPriority, setPriority, tmpdir } from 'node:os';
import { join } from 'node:path';
import pLimit from 'p-limit';
import { Caller } from '../caller.ts';
import { serviceKey, type Host, type NacosAccess, type Service } from '../clients/naming.ts';
import { Operator } from '../clients/operator.ts';
import { startLoad } from '../load.ts';
import { loopbackAlias } from '../loopback.ts';
import { NacosProxy, type ProxyOptions } from '../proxy.ts';
import { forgetNotes, Sidecar, type Flags, type SidecarOptions } from '../sidecar.ts';
import { unique } from '../unique.ts';
import { until } from '../wait.ts';
import { connect, Provider, usualProtocol, type Protocol, type ProviderOptions } from './provider.ts';

/** What the sidecar is told of callers' caches, unless a test says otherwise. */
export const CALLER_CACHE_MS = 1000;

const REQUESTS_PER_SECOND = 20;

// Starting a process is the one costly step. Many at once would stall the callers of running tests.
const fewAtATime = pLimit(2);

let appCount = randomInt(2_500);

/** Apps may share an address, so each gets its own port. The one after it stays free for a test's use. */
const nextAppPort = () => 11_000 + 2 * (appCount++ % 2_500);

export interface CallerOptions {
  /** The Nacos node that it connects to, if not the scene's. */
  at?: NacosAccess;
  ip?: string;
  of?: Service;
  protocol?: Protocol;
  agent?: string;
  cacheMs?: number;
  dropPushes?: boolean;
  /** Where a registered address leads, as by DNS or a published port. */
  reach?: (host: Host) => { ip: string; port: number };
}

/** Flags that put the deadline `budgetMs` after the hook. */
export function withBudget(budgetMs: number): Flags {
  return { 'grace-period': `${budgetMs + 30_000}ms`, 'drain-time': '30s' };
}

/** A test that fails early never awaits what it had started. */
function mayGoUnawaited<T>(work: Promise<T>): Promise<T> {
  work.catch(() => {});
  return work;
}

/** One test's small cluster: a node, a service, and pods that each have a loopback address. */
export class Scene {
  readonly operator: Operator;
  readonly nacos: NacosAccess;
  readonly node = loopbackAlias();
  service: Service = { service: unique('orders') };
  // Ports stay below the range from which the system picks source ports.
  readonly sidecarPort = randomInt(10_000, 11_000);
  /** Of the sidecars. On a busy machine a late sidecar only holds longer, while a late caller loses requests. */
  niceness = 5;
  readonly #providers: Provider[] = [];
  readonly #sidecars: Sidecar[] = [];
  readonly #cleanups: (() => unknown)[] = [];
  #isClosed = false;

  constructor(operator: Operator) {
    this.operator = operator;
    this.nacos = operator.api.access;
  }

  static async on(nacos: NacosAccess): Promise<Scene> {
    return new Scene(await Operator.connect(nacos));
  }

  /** Neither listening nor registered yet. */
  newProvider(options: ProviderOptions = {}): Provider {
    const defaults = {
      ip: loopbackAlias(),
      port: nextAppPort(),
      weight: 3,
      metadata: { release: 'one' },
    };
    const provider = new Provider(this.operator, { ...this.service, ...defaults, ...options });
    this.#providers.push(provider);
    this.defer(async () => {
      provider.kill();
      if (options.ephemeral === false) await this.operator.delete(provider.instance);
    });
    return provider;
  }

  async provider(options: ProviderOptions = {}): Promise<Provider> {
    const provider = this.newProvider(options);
    await provider.start();
    return provider;
  }

  /** Reads lag behind writes. Once a later registration shows, so does every earlier write to the service. */
  async catchUp(): Promise<void> {
    await this.provider();
  }

  /** Resolves when it listens, whether or not it has found the app. */
  async startSidecar(app: { ip: string; port?: number }, flags: Flags = {}, options: SidecarOptions = {}) {
    const all = {
      nacos: this.nacos.url,
      username: this.nacos.username,
      ip: app.ip,
      'host-ip': this.node,
      'app-port': app.port,
      'caller-cache': `${CALLER_CACHE_MS}ms`,
      ...withBudget(60_000),
      ...flags,
    };
    const env = { PRESTOP_PASSWORD: this.nacos.password, ...options.env };
    return fewAtATime(async () => {
      if (this.#isClosed) throw new Error('The scene closed before this sidecar had its turn to start');
      const starting = Sidecar.start(app.ip, this.sidecarPort, all, { ...options, env });
      // The scene may close while it starts.
      this.defer(async () => {
        await (await starting.catch(() => undefined))?.kill();
        await forgetNotes(app.ip);
      });
      const sidecar = await starting;
      setPriority(sidecar.child.pid, Math.min(getPriority() + this.niceness, 19));
      this.#sidecars.push(sidecar);
      return sidecar;
    });
  }

  /** Another instance of the app's service, with no sidecar. Without one, the app would wait for a replacement. */
  sibling({ instance }: Provider, options: ProviderOptions = {}): Promise<Provider> {
    const { service, group, namespace, cluster, ephemeral } = instance;
    const protocol = ephemeral === false ? 'heartbeat' : usualProtocol(this.operator);
    return this.provider({ service, group, namespace, cluster, ephemeral, protocol, ...options });
  }

  async sidecar(
    app: Provider,
    flags: Flags = {},
    { alone, ...options }: SidecarOptions & { alone?: true } = {},
  ): Promise<Sidecar> {
    const hasSibling = ({ ip, instance }: Provider) =>
      this.#providers.some(
        (other) => other.ip !== ip && other.client && serviceKey(other.instance) === serviceKey(instance),
      );
    const apps = alone ? [] : this.#providers.filter((each) => each.ip === app.ip && !hasSibling(each));
    const [sidecar] = await Promise.all([
      this.startSidecar(app, flags, options),
      ...apps.map((each) => this.sibling(each)),
    ]);
    await sidecar.untilReady();
    return sidecar;
  }

  /** A registered app and its ready sidecar. */
  async pod(
    flags: Flags = {},
    options: ProviderOptions & Pick<SidecarOptions, 'env'> & { alone?: true } = {},
  ) {
    const { env, alone, ...providerOptions } = options;
    const app = await this.provider(providerOptions);
    return { app, sidecar: await this.sidecar(app, flags, { env, alone }) };
  }

  /** A subscriber that routes to every visible instance. It sends nothing by itself. */
  async caller(options: CallerOptions = {}) {
    const {
      ip = loopbackAlias(),
      of = this.service,
      protocol = usualProtocol(this.operator),
      agent,
      dropPushes,
      reach = (host) => host,
    } = options;
    const caller = new Caller(ip, options.cacheMs ?? CALLER_CACHE_MS / 2);
    const client = await connect(options.at ?? this.nacos, protocol, {
      localAddress: ip,
      dropPushes,
      ...(agent && { agent }),
    });
    this.defer(() => [client.close(), caller.close()]);
    await client.subscribe(of, (hosts) => caller.update(hosts.map(reach)));
    await until('the caller to know every instance', async () => {
      const hosts = await this.operator.view(of);
      return hosts.length > 0 && hosts.every((host) => caller.routesTo(reach(host)));
    });
    return Object.assign(caller, { client });
  }

  load(request: (index: number) => Promise<unknown>, perSecond = REQUESTS_PER_SECOND) {
    const load = startLoad(perSecond, request);
    this.defer(() => load.stop());
    return load;
  }

  /** A second instance of the app's service, and a caller that is seen to send to the app. */
  async traffic(app: Provider, options: CallerOptions = {}) {
    const sibling = await this.sibling(app, { at: options.at });
    const caller = await this.caller({ of: app.instance, ...options });
    await until('the caller to know both instances', () => caller.routesTo(app) && caller.routesTo(sibling));
    const load = this.load(() => caller.call());
    const before = app.received.length;
    await until('a request to reach the app', () => app.received.length > before);

    /** The lost requests. A caller that still routes to a stopped app shows within a few more. */
    const losses = async () => {
      const enough = load.sent + 10;
      await until('more requests to be sent', () => load.sent >= enough);
      return (await load.stop()).failures;
    };
    return { caller, sibling, load, losses };
  }

  /** The hook, sent from the node as the kubelet sends it. */
  hook(sidecar: Sidecar) {
    return mayGoUnawaited(sidecar.hook({ localAddress: this.node }));
  }

  /** The kubelet stopping the app's container: the hook, then SIGTERM. */
  stopApp({ app, sidecar }: { app: Provider; sidecar: Sidecar }) {
    return mayGoUnawaited(this.hook(sidecar).then((report) => app.stop().then(() => report)));
  }

  async proxy(options?: ProxyOptions): Promise<NacosProxy> {
    const proxy = await NacosProxy.start(this.nacos.url, options);
    this.defer(() => proxy.close());
    return proxy;
  }

  async folder(): Promise<string> {
    const folder = await mkdtemp(join(tmpdir(), 'nacos-prestop-'));
    this.defer(() => rm(folder, { recursive: true }));
    return folder;
  }

  printSidecarLogs(): void {
    for (const { url, child } of this.#sidecars)
      console.error(`Log of the sidecar at ${url}:\n${child.output}`);
  }

  defer(cleanup: () => unknown): void {
    this.#cleanups.push(cleanup);
  }

  /** Runs every cleanup, the latest first, also after one has failed. */
  async close(): Promise<void> {
    this.#isClosed = true;
    const errors: unknown[] = [];
    for (let cleanup; (cleanup = this.#cleanups.pop());) {
      try {
        await cleanup();
      } catch (error) {
        errors.push(error);
      }
    }
    if (errors.length > 0) throw new AggregateError(errors, 'The scene could not be cleaned up');
  }
}
