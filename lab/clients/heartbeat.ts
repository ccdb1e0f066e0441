import { createSocket, type Socket } from 'node:dgram';
import { once } from 'node:events';
import { unzipSync } from 'node:zlib';
import { HttpApi } from './http-api.ts';
import {
  groupedName,
  instanceParams,
  serviceKey,
  toHost,
  type ClientOptions,
  type Host,
  type Instance,
  type NacosAccess,
  type NamingClient,
  type Service,
} from './naming.ts';

export interface HeartbeatOptions extends ClientOptions {
  beatMs?: number;
  pollMs?: number;
  /** Ignores pushes, as when a firewall drops UDP. */
  dropPushes?: boolean;
}

const UNKNOWN_INSTANCE_CODES = [20404, 21003];
const GZIP_FIRST_BYTE = 0x1f;

/**
 * A naming client of the 1.x kind: HTTP registration kept alive by beats, and subscriptions by polling
 * plus UDP push. On Nacos 3 it registers through the v3 client API, which has no subscriptions.
 */
export class HeartbeatClient implements NamingClient {
  readonly #api: HttpApi;
  readonly #options: HeartbeatOptions;
  readonly #v3: boolean;
  readonly #timers = new Map<string, NodeJS.Timeout>();
  readonly #listeners = new Map<string, (hosts: Host[]) => void>();
  /** One for all its subscriptions, as in the real clients. */
  #socket?: Promise<Socket>;

  private constructor(api: HttpApi, options: HeartbeatOptions, v3: boolean) {
    this.#api = api;
    this.#options = options;
    this.#v3 = v3;
  }

  static async connect(access: NacosAccess, options: HeartbeatOptions = {}): Promise<HeartbeatClient> {
    const api = new HttpApi(access, { agent: 'Nacos-Java-Client:v1.4.6', ...options });
    return new HeartbeatClient(api, options, await api.isV3());
  }

  /** An instance with `ephemeral: false` gets no beats. */
  async register(instance: Instance): Promise<void> {
    const { weight, enabled, metadata, ephemeral } = toHost(instance);
    await this.#api.text('POST', this.#path, { ...this.#params(instance), weight, enabled, metadata });
    if (ephemeral) this.#repeat(this.#key(instance), this.#options.beatMs ?? 5000, () => this.beat(instance));
  }

  async deregister(instance: Instance): Promise<void> {
    clearInterval(this.#timers.get(this.#key(instance)));
    this.#timers.delete(this.#key(instance));
    await this.#api.text('DELETE', this.#path, this.#params(instance));
  }

  async subscribe(service: Service, listener: (hosts: Host[]) => void): Promise<void> {
    const { localAddress = '127.0.0.1', clientIp = localAddress, pollMs = 10_000 } = this.#options;
    const socket = await (this.#socket ??= this.#openSocket(localAddress));
    this.#listeners.set(groupedName(service), listener);

    const params = {
      namespaceId: service.namespace ?? 'public',
      serviceName: groupedName(service),
      clientIP: clientIp,
      udpPort: socket.address().port,
    };
    const poll = async () => listener((await this.#api.json('GET', '/v1/ns/instance/list', params)).hosts);
    await poll();
    this.#repeat(serviceKey(service), pollMs, poll);
  }

  close(): void {
    this.#timers.forEach((timer) => clearInterval(timer));
    this.#timers.clear();
    void this.#socket?.then((socket) => socket.close());
    this.#socket = undefined;
  }

  async #openSocket(localAddress: string): Promise<Socket> {
    const socket = createSocket('udp4');
    await once(socket.bind(0, localAddress), 'listening');
    return socket.on('message', (packet, from) => {
      if (this.#options.dropPushes) return;
      const push = JSON.parse((packet[0] === GZIP_FIRST_BYTE ? unzipSync(packet) : packet).toString());
      const { name, hosts } = JSON.parse(push.data);
      this.#listeners.get(name)?.(hosts);
      const ack = { type: 'push-ack', lastRefTime: String(push.lastRefTime), data: '' };
      socket.send(JSON.stringify(ack), from.port, from.address);
    });
  }

  get #path(): string {
    return this.#v3 ? '/v3/client/ns/instance' : '/v1/ns/instance';
  }

  #params(instance: Instance) {
    return { ...instanceParams(instance), ...(!this.#v3 && { serviceName: groupedName(instance) }) };
  }

  #key(instance: Instance): string {
    return `${serviceKey(instance)} ${instance.ip} ${instance.port}`;
  }

  async beat(instance: Instance): Promise<void> {
    const { body } = this.#v3
      ? await this.#api.call('POST', this.#path, { ...this.#params(instance), heartBeat: true })
      : await this.#api.call('PUT', '/v1/ns/instance/beat', this.#params(instance));
    const unknown = UNKNOWN_INSTANCE_CODES.includes(JSON.parse(body).code);
    if (unknown && this.#timers.has(this.#key(instance))) await this.register(instance);
  }

  #repeat(key: string, everyMs: number, action: () => Promise<void>): void {
    clearInterval(this.#timers.get(key));
    // A failed round is made up for by the next one.
    this.#timers.set(
      key,
      setInterval(() => void action().catch(() => {}), everyMs),
    );
  }
}
