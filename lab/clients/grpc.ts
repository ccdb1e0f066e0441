import { setTimeout as sleep } from 'node:timers/promises';
import { openConnection, type Connection } from './grpc-connection.ts';
import {
  serviceKey,
  serviceParams,
  toHost,
  type ClientOptions,
  type Host,
  type Instance,
  type NacosAccess,
  type NamingClient,
  type Service,
} from './naming.ts';
import type { Message } from './wire.ts';

const RECONNECT_MS = 500;

function target(service: Service) {
  const { namespaceId, groupName, serviceName } = serviceParams(service);
  return { namespace: namespaceId, groupName, serviceName };
}

/**
 * A naming client for Nacos 2+. Like the Java client it holds one registration, or one batch, per
 * service, and after losing its connection it reconnects and repeats what it had done.
 */
export class GrpcClient implements NamingClient {
  readonly #access: NacosAccess;
  readonly #options: ClientOptions;
  readonly #redo = new Map<string, () => Promise<void>>();
  // A push does not name its namespace.
  readonly #listeners = new Map<string, (hosts: Host[]) => void>();
  #connection!: Connection;
  #closed = false;

  private constructor(access: NacosAccess, options: ClientOptions) {
    this.#access = access;
    this.#options = options;
  }

  static async connect(access: NacosAccess, options: ClientOptions = {}): Promise<GrpcClient> {
    const client = new GrpcClient(access, options);
    await client.#open();
    return client;
  }

  register(instance: Instance): Promise<void> {
    return this.#keep(`publish ${serviceKey(instance)}`, () => this.#change('registerInstance', instance));
  }

  /** Several instances of one service, as Dubbo registers them. Needs Nacos 2.1.1. */
  registerBatch(instances: Instance[]): Promise<void> {
    const body = { ...target(instances[0]), type: 'batchRegisterInstance', instances: instances.map(toHost) };
    return this.#keep(`publish ${serviceKey(instances[0])}`, () =>
      this.#connection.request('BatchInstanceRequest', body),
    );
  }

  async deregister(instance: Instance): Promise<void> {
    this.#redo.delete(`publish ${serviceKey(instance)}`);
    await this.#change('deregisterInstance', instance);
  }

  subscribe(service: Service, listener: (hosts: Host[]) => void): Promise<void> {
    const body = { ...target(service), subscribe: true, clusters: '' };
    this.#listeners.set(`${body.groupName}@@${body.serviceName}`, listener);
    return this.#keep(`subscribe ${serviceKey(service)}`, async () => {
      const { serviceInfo } = await this.#connection.request('SubscribeServiceRequest', body);
      listener(serviceInfo.hosts ?? []);
    });
  }

  /** Drops the connection and makes a new one, as after a network fault. */
  async reconnect(): Promise<void> {
    this.#connection.close();
    await this.#recover();
  }

  close(): void {
    this.#closed = true;
    this.#connection.close();
  }

  async #change(type: string, instance: Instance): Promise<void> {
    await this.#connection.request('InstanceRequest', {
      ...target(instance),
      type,
      instance: toHost(instance),
    });
  }

  async #keep(key: string, action: () => Promise<void>): Promise<void> {
    this.#redo.set(key, action);
    await action();
  }

  async #open(): Promise<void> {
    this.#connection = await openConnection(this.#access, this.#options, {
      onPush: (message) => this.#onPush(message),
      onLost: () => void this.#recover(),
    });
  }

  #onPush({ type, body }: Message): void {
    if (type !== 'NotifySubscriberRequest') return;
    const { groupName, name, hosts = [] } = body.serviceInfo;
    this.#listeners.get(`${groupName}@@${name}`)?.(hosts);
  }

  async #recover(): Promise<void> {
    while (!this.#closed) {
      try {
        await this.#open();
        if (this.#closed) return this.#connection.close();
        for (const action of this.#redo.values()) await action();
        return;
      } catch {
        this.#connection.close();
        await sleep(RECONNECT_MS);
      }
    }
  }
}
