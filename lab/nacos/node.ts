import { readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { Child } from '../process.ts';
import { until } from '../wait.ts';
import type { Program } from './build.ts';
import { type ClusterSettings, configureNode } from './settings.ts';

const STARTED = 'Nacos started successfully';
const LOADED = 'load snapshot data success';

/** One Nacos process. Its data survives `kill`, as on a machine that reboots. */
export class NacosNode {
  readonly host: string;
  readonly port: number;
  readonly home: string;
  #program: Program;
  #cluster: ClusterSettings;
  #child: Child | undefined;

  constructor(host: string, port: number, home: string, program: Program, cluster: ClusterSettings) {
    this.host = host;
    this.port = port;
    this.home = home;
    this.#program = program;
    this.#cluster = cluster;
  }

  get address() {
    return `${this.host}:${this.port}`;
  }

  get url() {
    return `http://${this.address}/nacos`;
  }

  get running() {
    return this.#child?.running ?? false;
  }

  /** Resolves when Nacos says that it has started, which is before it takes writes. */
  async start() {
    const args = await configureNode(this.#program, this.home, this.host, this.port, this.#cluster);
    const log = join(this.home, 'nacos/logs/protocol-distro.log');
    await rm(log, { force: true });
    this.#child = new Child(this.#program.java, args, { cwd: this.home });
    await this.#child.waitForLine(STARTED, { timeoutMs: 300_000 });
    if (this.#cluster.members.length === 1) return;
    // A node serves before it has copied a peer's instances. A copy made in mid-fault brings dead ones back.
    const hasLoaded = async () => (await readFile(log, 'utf8')).includes(LOADED);
    await until(`${this.address} to load from a peer`, hasLoaded, { intervalMs: 300, timeoutMs: 120_000 });
  }

  async kill() {
    await this.#child?.stop('SIGKILL');
  }

  /** The node keeps accepting connections and answers nothing. */
  pause() {
    this.#child?.signal('SIGSTOP');
  }

  resume() {
    this.#child?.signal('SIGCONT');
  }

  async restart() {
    await this.kill();
    await this.start();
  }
}
