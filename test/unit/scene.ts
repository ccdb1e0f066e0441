import { createClock } from '@sinonjs/fake-timers';
import { Sidecar } from '../../src/sidecar/sidecar.ts';
import { RegistryError } from '../../src/model/ports.ts';

export const POD = '10.0.0.5';
export const CALLER = '10.0.1.1';
const VIEW_LAG_MS = 550;
const LATENCY_MS = 5;
const EPOCH = 1_800_000_000_000;

/** The sidecar's logic on a fake clock, with scripted answers at its ports. The real suites cover what is behind them. */
export class Scene {
  timers = createClock(0, 1e6);
  clock = {
    now: () => this.timers.now,
    epoch: () => this.timers.now + EPOCH,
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
  metadata = {};
  mark = { by: 'another-pod', until: 0 };
  listener: string | undefined = 'first';
  hasProc = true;
  passesProbe = true;
  obeys = true;
  subscribers = [];
  declared = new Map();
  siblings = new Map();
  notes;
  /** What the starter says. */
  report;
  /** The other instances that can take calls, and what their sidecars say. */
  others = new Map<string, unknown>([['10.0.0.9', 'none']]);
  /** Services that are not on port 8080. */
  ports = new Map();
  askMs = LATENCY_MS;
  nacosMs = LATENCY_MS;
  writesHang = false;
  sent = new Map();
  connected = new Set();
  linkLostAt = -Infinity;
  isNacosDown = false;
  isTrafficUnreadable = false;
  hasBug = false;

  writes = [];
  looks = [];
  requests = [];
  reports = [];
  sidecar;

  private seen = new Map();
  private life = { isOver: false };
  private policy;

  constructor(
    policy = {},
    private app = {},
  ) {
    this.policy = {
      gracePeriodMs: 90_000,
      drainTimeMs: 30_000,
      minHoldMs: 2_000,
      quietMs: 1_000,
      isCallerOnly: false,
      podName: 'orders-0',
      services: [],
      publishedPorts: [],
      appPorts: [8080],
      addresses: [POD],
      isShared: false,
      ...policy,
    };
    this.sidecar = this.newSidecar();
  }

  /** Before it is started. */
  withProbe({ failure = 'fail', ...probe } = {}) {
    const run = async () => (await this.clock.sleep(LATENCY_MS), this.passesProbe ? 'pass' : failure);
    this.app = {
      ...this.app,
      probe: { port: 8080, periodMs: 10_000, failures: 3, successes: 1, run, ...probe },
    };
    this.sidecar = this.newSidecar();
    return this;
  }

  /** An app that is registered only while Spring is ready and the sidecar admits it. */
  withStarter(report = {}) {
    const services = [{ namespace: 'public', group: 'DEFAULT_GROUP', service: 'orders' }];
    this.report = {
      registers: true,
      withdraws: true,
      isReady: true,
      services,
      isObserver: () => false,
      ...report,
    };
    this.standings.set('orders', 'absent');
    let isRegistered = false;
    this.timers.setInterval(() => {
      const wanted = this.report.isReady && this.report.registers && this.sidecar.publicState.admitted;
      if (wanted === isRegistered || !this.obeys) return;
      isRegistered = wanted;
      this.after(VIEW_LAG_MS, () => this.standings.set('orders', wanted ? 'enabled' : 'absent'));
    }, 100);
    return this;
  }

  /** SIGKILL, and a new process. */
  restartSidecar() {
    this.life.isOver = true;
    this.life = { isOver: false };
    this.sent.clear();
    this.seen = new Map();
    this.sidecar = this.newSidecar();
    this.sidecar.start();
  }

  private newSidecar() {
    const { life } = this;
    // A killed process never wakes again.
    const sleep = (ms, signal?) =>
      this.clock.sleep(ms, signal).then(() => life.isOver && new Promise(() => {}));
    const log = () => {};
    const world = {
      policy: this.policy,
      clock: { ...this.clock, sleep },
      registry: this.registry(sleep),
      traffic: this.traffic(sleep),
      app: { report: () => this.report, ...this.app },
      neighbours: {
        askCaller: async (address) => {
          await sleep(this.askMs);
          const declared = this.declared.get(address) ?? 'silent';
          return typeof declared === 'number' ? { cacheMs: declared } : declared;
        },
        askSibling: async (address) => (await sleep(LATENCY_MS), this.others.get(address)),
        swapPollers: async (address, ours) => {
          const theirs = this.siblings.get(address)?.(ours);
          if (theirs === 'stalled') await sleep(500);
          return theirs;
        },
      },
      notebook: { isPodsOwn: true, read: () => this.notes, write: (notes) => (this.notes = notes) },
      log: { debug: log, info: log, warn: log, error: log },
    };
    return new Sidecar(world, (report) => this.reports.push(report));
  }

  async started() {
    this.sidecar.start();
    await this.pass(5_000);
    return this;
  }

  get writeKinds() {
    return this.writes.map(({ kind }) => kind);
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
    return (await this.until(this.sidecar.hook())).value;
  }

  after(ms, action) {
    this.timers.setTimeout(action, ms);
  }

  subscribe(address, { agent = 'Nacos-Java-Client:v2.4.3', isUdp = false, clients, of } = {}) {
    this.subscribers.push({ address, agent, isUdp, clients, of });
  }

  send(address) {
    this.sent.set(address, this.timers.now);
  }

  usableFor = (_service) => [...this.others.keys()];

  acknowledge(address, service = 'orders') {
    return this.sidecar.acknowledge(address, this.instance(service));
  }

  private instance(service) {
    const { ephemeral, metadata } = this;
    const where = {
      namespace: 'public',
      group: 'DEFAULT_GROUP',
      service,
      cluster: 'DEFAULT',
      ip: POD,
      port: this.ports.get(service) ?? 8080,
    };
    return { ...where, enabled: true, healthy: true, ephemeral, weight: 1, metadata };
  }

  private registry(sleep, turn?) {
    const call =
      (work) =>
      async (...args) => {
        await turn?.();
        this.requests.push(this.timers.now);
        await sleep(this.nacosMs);
        if (this.isNacosDown) throw new RegistryError('unreachable', 'Nacos is down');
        return work(...args);
      };
    const write = (kind, standing?) => (instance, stamp?) => {
      const { service } = instance;
      const { listener } = this;
      return call(() => {
        this.writes.push({ kind, service, at: this.timers.now, listener });
        const until = this.clock.epoch() + 2 * this.policy.gracePeriodMs;
        if (kind === 'disable') this.mark = { by: this.policy.podName, until, ...stamp };
        if (!standing) return;
        this.after(
          VIEW_LAG_MS,
          () => this.standings.get(service) !== 'absent' && this.standings.set(service, standing),
        );
      })();
    };
    return {
      version: '2.5.1',
      isInUse: true,
      pushesByUdp: false,
      remembersDisables: true,
      refresh: async () => {},
      discover: call(() =>
        [...this.standings]
          .filter(([, kind]) => kind !== 'absent')
          .map(([service]) => this.instance(service)),
      ),
      look: call(([{ service }]) => {
        const isListed = this.standings.get(service) === 'enabled';
        this.looks.push({ service, isListed, at: this.timers.now });
        const listed = [isListed ? this.instance(service) : undefined];
        return { listed, siblings: [...this.siblings.keys()], usable: this.usableFor(service) };
      }),
      inspect: call(([{ service }]) => [
        { kind: this.standings.get(service), instance: this.instance(service), mark: this.mark },
      ]),
      subscribers: call(({ service }) => ({
        rows: this.subscribers.filter(({ of = service }) => of === service),
      })),
      proveWrite: call(() => {}),
      disable: async (instance, stamp) => {
        if (!this.writesHang) return write('disable', 'withdrawn')(instance, stamp);
        await sleep(5_000);
        throw new RegistryError('unreachable', 'no answer');
      },
      enable: write('enable', 'enabled'),
      free: write('free'),
      keepMetadata: async () => {},
      paced: (pace) => this.registry(sleep, pace),
      warnings: [],
    };
  }

  private traffic(sleep) {
    const linkLostAt = () => this.linkLostAt;
    const isUnreadable = () => this.isTrafficUnreadable;
    const sample = async () => {
      const sentSoFar = new Map(this.sent);
      await sleep(LATENCY_MS);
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
      get linkLostAt() {
        return linkLostAt();
      },
      watch: () => {},
      peers: () =>
        [...this.seen]
          .filter(([, at]) => this.timers.now - at < 600_000)
          .map(([address, at]) => ({
            address,
            sentAt: new Map([[8080, at]]),
            isConnected: this.connected.has(address),
          })),
      findPingers: async () => [],
      isRelay: () => false,
      isIgnored: () => false,
      listeners: () => (this.hasProc ? new Map(this.listener ? [[8080, [this.listener]]] : []) : undefined),
    };
  }
}
