import { App } from '../app.ts';
import { GrpcClient } from '../clients/grpc.ts';
import { HeartbeatClient, type HeartbeatOptions } from '../clients/heartbeat.ts';
import type { Instance, NacosAccess, NamingClient } from '../clients/naming.ts';
import type { Operator } from '../clients/operator.ts';
import { registerUntilListed } from '../clients/register.ts';
import { until } from '../wait.ts';

export type Protocol = 'grpc' | 'heartbeat';

export function usualProtocol({ line }: Operator): Protocol {
  return line === '1.4' ? 'heartbeat' : 'grpc';
}

export function connect(nacos: NacosAccess, protocol: Protocol, options: HeartbeatOptions) {
  return (protocol === 'grpc' ? GrpcClient : HeartbeatClient).connect(nacos, options);
}

export interface ProviderOptions extends Partial<Instance> {
  protocol?: Protocol;
  /** The Nacos node that it connects to, if not the operator's. */
  at?: NacosAccess;
  /** Where its connection to Nacos comes from, if not from its own address. */
  via?: string;
}

/** An app that registers itself. It can stop and start again at the same address. */
export class Provider extends App {
  instance: Instance;
  client!: NamingClient;
  readonly operator: Operator;
  readonly #at: NacosAccess;
  readonly #protocol: Protocol;
  readonly #via: string;

  constructor(
    operator: Operator,
    { protocol = usualProtocol(operator), at, via, ...instance }: ProviderOptions & Instance,
  ) {
    super(instance.ip, instance.port);
    this.instance = instance;
    this.operator = operator;
    this.#at = at ?? operator.api.access;
    this.#protocol = protocol;
    this.#via = via ?? instance.ip;
  }

  /** Resolves once Nacos lists it, enabled or not. */
  async start(changes: Partial<Instance> = {}): Promise<void> {
    await this.listen();
    await this.register(changes);
  }

  async register(changes: Partial<Instance> = {}): Promise<void> {
    this.instance = { ...this.instance, ...changes };
    this.client?.close();
    this.client = await connect(this.#at, this.#protocol, { localAddress: this.#via, clientIp: this.ip });
    await registerUntilListed(this.operator, this.client, this.instance);
  }

  /** What Spring does on SIGTERM: it drains first and deregisters last. */
  async stop(): Promise<void> {
    await this.drain();
    await this.client.deregister(this.instance);
    this.client.close();
  }

  override kill(): void {
    super.kill();
    this.client?.close();
  }

  /** Its row in Nacos, also when disabled. */
  listed() {
    return this.operator.find(this.instance);
  }

  isVisible(): Promise<boolean> {
    return this.operator.isVisible(this.instance);
  }

  async untilGone(): Promise<void> {
    await until('Nacos to drop the app', async () => !(await this.listed()), { timeoutMs: 60_000 });
  }
}
