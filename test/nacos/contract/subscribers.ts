import { describe } from 'vitest';
import { groupedName, type Host } from '../../../lab/clients/naming.ts';
import { loopbackAlias } from '../../../lab/loopback.ts';
import { hasGrpc, hasUdpPush, line, operator } from '../server.ts';
import { smallestDisable, test } from './fixtures.ts';

describe.concurrent('subscribers', () => {
  for (const kind of ['grpc', 'heartbeat'] as const) {
    const supported = kind === 'grpc' ? hasGrpc : hasUdpPush;

    test.runIf(supported)(
      `by ${kind} are pushed a disable as a removal`,
      async ({ clients, instance, expect }) => {
        await clients.register(instance);
        let hosts: Host[] = [];
        const caller = await clients[kind]({ pollMs: 3_600_000 });
        await caller.subscribe(instance, (list) => (hosts = list));
        await expect.poll(() => hosts).toMatchObject([{ ip: instance.ip, weight: 3 }]);

        await smallestDisable(instance);

        await expect.poll(() => hosts).toEqual([]);
      },
    );

    test.runIf(supported && line !== 'r-nacos')(
      `by ${kind} are listed with the address and agent that they report`,
      async ({ clients, instance, expect }) => {
        await clients.register(instance);
        const reported = {
          clientIp: loopbackAlias(),
          agent: `Nacos-Go-Client:v${kind === 'grpc' ? 2 : 1}.1.0`,
        };

        await (await clients[kind](reported)).subscribe(instance, () => {});

        const rows = () => operator.subscribers(instance);
        await expect.poll(rows).toMatchObject([{ ip: reported.clientIp, agent: reported.agent }]);
        // 1.4 has no port field.
        if (line !== '1.4') expect((await rows())[0].port > 0).toBe(kind === 'heartbeat');
      },
    );
  }

  test('do not include a poller', async ({ clients, instance, expect }) => {
    await clients.register(instance);

    expect(await operator.isVisible(instance)).toBe(true);

    expect(await operator.subscribers(instance)).toEqual([]);
  });

  test.runIf(hasGrpc)(
    'leave with their connection and return with the next',
    async ({ clients, instance, expect }) => {
      await clients.register(instance);
      const caller = await clients.grpc();
      await caller.subscribe(instance, () => {});

      await caller.reconnect();
      await expect.poll(() => operator.subscribers(instance)).toHaveLength(1);
      caller.close();

      await expect.poll(() => operator.subscribers(instance)).toEqual([]);
    },
  );

  test.runIf(line === '1.4' || line === '2')(
    'of a longer name are mixed in',
    async ({ clients, instance, expect }) => {
      const longer = { ...instance, service: `${instance.service}-admin` };
      await Promise.all([clients.register(instance), clients.register(longer)]);

      await (await clients.usual()).subscribe(longer, () => {});

      const read = () =>
        operator.api.json('GET', '/v1/ns/service/subscribers', {
          serviceName: groupedName(instance),
          pageNo: 1,
          pageSize: 100,
        });
      await expect.poll(read).toMatchObject({ subscribers: [{ serviceName: groupedName(longer) }] });
    },
  );
});
