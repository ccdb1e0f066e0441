import { test as base } from 'vitest';
import { unique } from '../../../lab/unique.ts';
import { GrpcClient } from '../../../lab/clients/grpc.ts';
import { HeartbeatClient, type HeartbeatOptions } from '../../../lab/clients/heartbeat.ts';
import type { ClientOptions, Instance, NamingClient } from '../../../lab/clients/naming.ts';
import { registerUntilListed } from '../../../lab/clients/register.ts';
import { loopbackAlias } from '../../../lab/loopback.ts';
import { until } from '../../../lab/wait.ts';
import { hasGrpc, hasOverrides, nacos, operator } from '../server.ts';

class Clients {
  readonly #open: NamingClient[] = [];

  async grpc(options?: ClientOptions) {
    return this.#keep(await GrpcClient.connect(nacos, options));
  }

  async heartbeat(options?: HeartbeatOptions) {
    return this.#keep(await HeartbeatClient.connect(nacos, options));
  }

  /** The kind that apps use on this line. */
  usual(options?: ClientOptions): Promise<NamingClient> {
    return hasGrpc ? this.grpc(options) : this.heartbeat(options);
  }

  /** Registers with a new client, and waits until the server lists the instance. */
  async register(instance: Instance, client?: NamingClient) {
    client ??= await this.usual();
    await registerUntilListed(operator, client, instance);
    return client;
  }

  /** Reads lag behind writes. Once a later registration shows, so does every earlier write to the service. */
  async catchUp(instance: Instance) {
    await this.register({ ...instance, ip: loopbackAlias(), ephemeral: true }, await this.usual());
  }

  close() {
    this.#open.forEach((client) => client.close());
  }

  #keep<T extends NamingClient>(client: T): T {
    this.#open.push(client);
    return client;
  }
}

export const test = base.extend<{ clients: Clients; instance: Instance }>({
  clients: async ({ onTestFinished }, use) => {
    const clients = new Clients();
    onTestFinished(() => clients.close());
    await use(clients);
  },
  // oxlint-disable-next-line no-empty-pattern -- vitest reads a fixture's needs from this pattern
  instance: ({}, use) =>
    use({
      service: unique('contract'),
      ip: loopbackAlias(),
      port: 8080,
      weight: 3,
      metadata: { release: 'one' },
    }),
});

/** The smallest write that disables an instance on this line. */
export function smallestDisable(instance: Instance, marker?: Record<string, string>) {
  const metadata = marker && (hasOverrides ? marker : { ...instance.metadata, ...marker });
  return operator.patch(instance, { enabled: false, weight: instance.weight, metadata });
}

export function untilDisabled(instance: Instance) {
  return until('the instance to show as disabled', async () => {
    const host = await operator.find(instance);
    return host?.enabled === false && host;
  });
}

/** Resolves with the instance's row once that shows the disable. */
export async function disable(instance: Instance, marker?: Record<string, string>) {
  await smallestDisable(instance, marker);
  return untilDisabled(instance);
}

export function untilGone(instance: Instance) {
  return until('the instance to leave', async () => !(await operator.find(instance)));
}
