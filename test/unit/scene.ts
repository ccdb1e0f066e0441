import { createClock } from '@sinonjs/fake-timers';
import { Lifecycle } from '../../src/shutdown/lifecycle.ts';
import { RegistryError } from '../../src/model/ports.ts';

export const POD = '10.0.0.5';
const VIEW_LAG_MS = 550;
const LATENCY_MS = 5;

/** The sidecar's logic on a fake clock, with scripted answers at its ports. The real suites cover what is behind them. */
export class Scene {
  timers = createClock(0, 1e6);
  clock = {
    now: () => this.timers.now,
    sleep: (ms, signal?) =>
      new Promise<void>((resolve) => {
        if (signal?.aborted) return resolve();
        const wake = () => {
          this.timers.clearTimeout(timer);
          signal?.removeEventListener('abort', wake);
          resolve();
        };
        const timer = this.timers.setTimeout(wake, Math.max(1, Math.ceil(ms)));
        signal?.addEventListener('abort', wake);
      }),
  };

  /** By service name: `enabled`, `withdrawn`, `disabled` or `absent`. */
  standings = new Map([['orders', 'enabled']]);
  ephemeral = true;
  listener: string | undefined = 'first';
  subscribers = [];
  declared = new Map();
  askMs = LATENCY_MS;
  writesHang = false;
  sent = new Map();
  isNacosDown = false;
  isTrafficUnreadable = false;
  hasBug = false;

  writes = [];
  looks = [];
  requests = [];
  reports = [];
  lifecycle;

  private seen = new Map();

  constructor(policy = {}, app = {}) {
    const log = () => {};
    const world = {
      policy: {
        gracePeriodMs: 90_000,
        drainTimeMs: 30_000,
        minHoldMs: 2_000,
        quietMs: 1_000,
        isCallerOnly: false,
        appPorts: [8080],
        addresses: [POD],
        isShared: false,
        ...policy,
      },
      clock: this.clock,
      registry: this.registry(),
      traffic: this.traffic(),
      app,
      askCaller: async (address) => (
        await this.clock.sleep(this.askMs),
        this.declared.get(address) ?? 'silent'
      ),
      log: { debug: log, info: log, warn: log, error: log },
    };
    this.lifecycle = new Lifecycle(world, (report) => this.reports.push(report));
  }

  async started() {
    this.lifecycle.start();
    await this.pass(5_000);
    return this;
  }

  pass(ms) {
    return this.timers.tickAsync(ms);
  }

  /** Runs the clock until the promise has settled. */
  async until(promise) {
    let result;
    void promise.then((value) => (result = { value, at: this.timers.now }));
    while (!result) await this.timers.nextAsync();
    return result;
  }

  async hook() {
    return (await this.until(this.lifecycle.hook())).value;
  }

  after(ms, action) {
    this.timers.setTimeout(action, ms);
  }

  subscribe(address, { agent = 'Nacos-Java-Client:v2.4.3', isUdp = false } = {}) {
    this.subscribers.push({ address, agent, isUdp });
  }

  send(address) {
    this.sent.set(address, this.timers.now);
  }

  acknowledge(address, service = 'orders') {
    return this.lifecycle.acknowledge(address, this.instance(service));
  }

  private instance(service) {
    const { ephemeral } = this;
    const where = {
      namespace: 'public',
      group: 'DEFAULT_GROUP',
      service,
      cluster: 'DEFAULT',
      ip: POD,
      port: 8080,
    };
    return { ...where, enabled: true, healthy: true, ephemeral, weight: 1, metadata: {} };
  }

  private registry(turn?) {
    const call =
      (work) =>
      async (...args) => {
        await turn?.();
        this.requests.push(this.timers.now);
        await this.clock.sleep(LATENCY_MS);
        if (this.isNacosDown) throw new RegistryError('unreachable', 'Nacos is down');
        return work(...args);
      };
    const write = (kind, standing?) =>
      call(({ service }) => {
        this.writes.push({ kind, service, at: this.timers.now });
        if (!standing) return;
        this.after(
          VIEW_LAG_MS,
          () => this.standings.get(service) !== 'absent' && this.standings.set(service, standing),
        );
      });
    return {
      version: '2.5.1',
      pushesByUdp: false,
      remembersDisables: true,
      refresh: async () => {},
      discover: call(() =>
        [...this.standings]
          .filter(([, kind]) => kind !== 'absent')
          .map(([service]) => this.instance(service)),
      ),
      look: call(({ service }) => {
        const isListed = this.standings.get(service) === 'enabled';
        this.looks.push({ service, isListed, at: this.timers.now });
        return { listed: isListed ? this.instance(service) : undefined, isLast: false };
      }),
      inspect: call(({ service }) => ({
        kind: this.standings.get(service),
        instance: this.instance(service),
      })),
      subscribers: call(() => ({ rows: [...this.subscribers] })),
      proveWrite: call(() => {}),
      disable: async (instance) => {
        if (!this.writesHang) return write('disable', 'withdrawn')(instance);
        await this.clock.sleep(5_000);
        throw new RegistryError('unreachable', 'no answer');
      },
      enable: write('enable', 'enabled'),
      free: write('free'),
      keepMetadata: async () => {},
      paced: (pace) => this.registry(pace),
    };
  }

  private traffic() {
    const isUnreadable = () => this.isTrafficUnreadable;
    const sample = async () => {
      const sentSoFar = new Map(this.sent);
      await this.clock.sleep(LATENCY_MS);
      if (this.hasBug) throw new TypeError('a bug');
      if (!isUnreadable()) this.seen = sentSoFar;
    };
    return {
      sample,
      keepUp: sample,
      exactSince: -Infinity,
      get doubt() {
        return isUnreadable() ? 'ss is not installed' : undefined;
      },
      peers: () =>
        [...this.seen].map(([address, lastSentAt]) => ({
          address,
          lastSentAt,
          ports: new Set([8080]),
          isNode: false,
          isIgnored: false,
        })),
      listeners: async () => new Map(this.listener ? [[8080, [this.listener]]] : []),
    };
  }
}
