import { once } from 'node:events';
import { createServer, type Server } from 'node:net';
import { GrpcClient } from '../clients/grpc.ts';
import type { Host, Instance, Service } from '../clients/naming.ts';
import { unique } from '../unique.ts';
import { until } from '../wait.ts';
import { times } from './crowd.ts';
import type { Scene } from './scene.ts';

/** Each registration is a service of its own on one port, or a port of its own in one of a few services. */
export type Shape = 'services' | 'ports';

const FEW_SERVICES = 4;
const FIRST_PORT = 16_000;
const PATIENCE = { timeoutMs: 120_000 };

/** An app with many registrations. It only listens, and it can stop and start again at the same address. */
export class ManyRegistrations {
  readonly ip: string;
  readonly #scene: Scene;
  readonly #byService: Instance[][];
  #servers: Server[] = [];
  #client?: GrpcClient;

  constructor(scene: Scene, ip: string, count: number, shape: Shape) {
    const serviceCount = shape === 'services' ? count : FEW_SERVICES;
    this.ip = ip;
    this.#scene = scene;
    this.#byService = Array.from({ length: serviceCount }, (_, first) => {
      const service = unique('providers:shop.Api');
      return Array.from({ length: count / serviceCount }, (__, row) => {
        const port = FIRST_PORT + (shape === 'ports' ? first + row * serviceCount : 0);
        return { service, ip, port };
      });
    });
    scene.defer(() => this.kill());
  }

  /** Resolves once Nacos lists every registration, enabled or not. */
  async start(): Promise<void> {
    const all = this.#byService.flat();
    const ports = new Set(all.map(({ port }) => port));
    this.#servers = [...ports].map((port) => createServer().listen(port, this.ip));
    await Promise.all(this.#servers.map((server) => once(server, 'listening')));
    const client = (this.#client = await GrpcClient.connect(this.#scene.nacos, { localAddress: this.ip }));
    await times(this.#byService.length, (index) => {
      const own = this.#byService[index];
      return own.length > 1 ? client.registerBatch(own) : client.register(own[0]);
    });
    await this.#untilEach('listed', (hosts, own) => hosts.length === own.length);
  }

  kill(): void {
    for (const server of this.#servers) server.close();
    this.#client?.close();
  }

  untilGone(): Promise<void> {
    return this.#untilEach('dropped', (hosts) => hosts.length === 0);
  }

  untilEnabled(): Promise<void> {
    return this.#untilEach('enabled', (hosts) => hosts.every(({ enabled }) => enabled));
  }

  async countDisabled(): Promise<number> {
    const lists = await times(this.#byService.length, (index) => this.#hostsOf(this.#byService[index][0]));
    return lists.flat().filter(({ enabled }) => !enabled).length;
  }

  #hostsOf(service: Service): Promise<Host[]> {
    return this.#scene.operator.instances(service);
  }

  async #untilEach(what: string, isSo: (hosts: Host[], own: Instance[]) => boolean): Promise<void> {
    for (const own of this.#byService) {
      const isDone = async () => isSo(await this.#hostsOf(own[0]), own);
      await until(`${own[0].service} to be ${what}`, isDone, PATIENCE);
    }
  }
}
