import { describe } from 'vitest';
import { serviceParams, type Service } from '../../../lab/clients/naming.ts';
import { loopbackAlias } from '../../../lab/loopback.ts';
import { systemClock } from '../../../src/clock.ts';
import { Cluster } from '../../../src/nacos/cluster.ts';
import { readSubscribers } from '../../../src/nacos/subscribers.ts';
import { hasUdpPush, nacos, operator } from '../server.ts';
import { test } from './fixtures.ts';

const cluster = new Cluster({
  target: () => ({
    servers: [new URL(nacos.url)],
    credentials: {
      user: nacos.username ? { name: nacos.username, password: () => nacos.password } : undefined,
    },
  }),
  prefersIpv6: false,
  clock: systemClock,
  onError: () => {},
});

async function clientsAt(address: string, of: Service): Promise<string[]> {
  const { namespaceId: namespace, groupName: group, serviceName: service } = serviceParams(of);
  const { rows } = await readSubscribers(cluster, { namespace, group, service }, undefined);
  return rows.filter((row) => row.address === address).flatMap((row) => row.clients ?? []);
}

describe.concurrent('the clients behind the subscribers at one address', () => {
  for (const [name, kind, others, isBehindNat] of [
    ['over gRPC', 'grpc', 0, false],
    ['over gRPC, among many subscribers', 'grpc', 5, false],
    ['over gRPC, among many subscribers and behind NAT', 'grpc', 5, true],
    ['over UDP', 'heartbeat', 0, false],
  ] as const) {
    test.runIf(kind === 'grpc' ? operator.since('2.2') : hasUdpPush)(
      `are told apart ${name}, and known again in another service`,
      async ({ clients, instance, expect }) => {
        const second = { ...instance, service: `second-${instance.service}` };
        await Promise.all([clients.register(instance), clients.register(second)]);
        const [host, alone] = [loopbackAlias(), loopbackAlias()];
        const connect = (ip: string) => clients[kind](isBehindNat ? { clientIp: ip } : { localAddress: ip });
        const addresses = [host, host, alone, ...Array.from({ length: others }, loopbackAlias)];
        const callers = await Promise.all(addresses.map(connect));
        // It is connected from the host, but calls neither service.
        await connect(host);

        for (const caller of callers) await caller.subscribe(instance, () => {});
        await callers[0].subscribe(second, () => {});

        await expect.poll(async () => new Set(await clientsAt(host, instance)).size).toBe(2);
        await expect.poll(() => clientsAt(alone, instance)).toHaveLength(1);
        await expect.poll(() => clientsAt(host, second)).toHaveLength(1);
        expect(await clientsAt(host, instance)).toContain((await clientsAt(host, second))[0]);
      },
    );
  }
});
