import { describe } from 'vitest';
import type { Instance } from '../../../lab/clients/naming.ts';
import { loopbackAlias } from '../../../lab/loopback.ts';
import { MARKER } from '../../../lab/sidecar.ts';
import { throwawayOn } from '../../../src/nacos/throwaway.ts';
import { hasBatches, hasGrpc, hasOverrides, line, operator } from '../server.ts';
import { disable, smallestDisable, test, untilDisabled, untilGone } from './fixtures.ts';

describe.concurrent('DELETE', () => {
  test.runIf(hasGrpc)(
    'answers ok and leaves a gRPC instance in place',
    async ({ clients, instance, expect }) => {
      await clients.register(instance);

      expect((await operator.delete(instance)).status).toBe(200);

      await clients.catchUp(instance);
      expect(await operator.isVisible(instance)).toBe(line !== 'r-nacos');
    },
  );

  test('removes a heartbeat instance only until its next beat', async ({ clients, instance, expect }) => {
    const app = await clients.heartbeat({ beatMs: 3_600_000 });
    await clients.register(instance, app);

    await operator.delete(instance);
    await untilGone(instance);
    await app.beat(instance);

    await expect.poll(() => operator.isVisible(instance)).toBe(true);
  });

  test('removes a persistent instance only when told that it is one', async ({
    clients,
    instance,
    expect,
  }) => {
    const persistent = { ...instance, ephemeral: false };
    const app = await clients.register(persistent, await clients.heartbeat());

    await operator.delete({ ...persistent, ephemeral: true });
    const fence = { ...persistent, ip: loopbackAlias() };
    await clients.register(fence, app);
    expect((await operator.find(persistent)) !== undefined).toBe(line !== 'r-nacos');

    await Promise.all([operator.delete(persistent), operator.delete(fence)]);
    await untilGone(persistent);
  });
});

describe.concurrent('a disable', () => {
  test('hides the instance and keeps its weight and metadata', async ({ clients, instance, expect }) => {
    await clients.register(instance);

    expect((await smallestDisable(instance)).status).toBe(200);

    expect(await untilDisabled(instance)).toMatchObject({ weight: 3, metadata: { release: 'one' } });
    expect(await operator.view(instance)).toEqual([]);
  });

  test('loses the weight on 2+ unless it repeats it', async ({ clients, instance, expect }) => {
    await clients.register(instance);

    await operator.patch(instance, { enabled: false });

    expect((await untilDisabled(instance)).weight).toBe(hasOverrides ? 1 : 3);
  });

  test('by full update wipes the metadata on 1.4 alone', async ({ clients, instance, expect }) => {
    await clients.register(instance);

    await operator.put(instance, { enabled: false });

    expect((await untilDisabled(instance)).metadata).toEqual(line === '1.4' ? {} : { release: 'one' });
  });

  test.runIf(line === '3')(
    'reads a port with leading zeros as decimal',
    async ({ clients, instance, expect }) => {
      await clients.register(instance);

      await operator.patch(instance, { enabled: false, port: `000${instance.port}` });

      expect(await untilDisabled(instance)).toMatchObject({ port: instance.port });
    },
  );

  test('outlasts heartbeats', async ({ clients, instance, expect }) => {
    const app = await clients.heartbeat();
    await clients.register(instance, app);
    await disable(instance);

    await app.beat(instance);

    await clients.catchUp(instance);
    expect(await operator.isVisible(instance)).toBe(false);
  });

  test('is undone by registering again on 1.4, and not on 2+', async ({ clients, instance, expect }) => {
    const app = await clients.register(instance);
    await disable(instance);

    await app.register(instance);

    await clients.catchUp(instance);
    expect(await operator.isVisible(instance)).toBe(line === '1.4');
  });

  test('sticks to a reused address on 2+', async ({ clients, instance, expect }) => {
    const app = await clients.register(instance);
    await disable(instance);
    await app.deregister(instance);
    await untilGone(instance);

    await clients.register({ ...instance, metadata: { release: 'two' } });

    expect(await operator.find(instance)).toMatchObject({
      enabled: !hasOverrides,
      // r-nacos remembers the metadata that an instance had when it was updated.
      metadata: { release: line === 'r-nacos' ? 'one' : 'two' },
    });
  });

  test.runIf(hasOverrides)(
    'in the wrong cluster answers ok and does nothing',
    async ({ clients, instance, expect }) => {
      const zoned = { ...instance, cluster: 'east' };
      await clients.register(zoned);

      expect((await operator.put(instance, { enabled: false })).status).toBe(200);

      await clients.catchUp(zoned);
      expect(await operator.isVisible(zoned)).toBe(true);
    },
  );

  test.runIf(hasBatches)('takes one address out of a batch', async ({ clients, instance, expect }) => {
    await (await clients.grpc()).registerBatch([instance, { ...instance, port: 8081 }]);
    await expect.poll(() => operator.view(instance)).toHaveLength(2);

    await smallestDisable(instance);

    await expect.poll(() => operator.view(instance)).toMatchObject([{ port: 8081 }]);
  });
});

describe.concurrent('the marker', () => {
  const marker = { [MARKER]: 'ours' };

  test('shows beside the metadata of the app, and can be cleared', async ({ clients, instance, expect }) => {
    await clients.register(instance);

    expect((await disable(instance, marker)).metadata).toEqual({ release: 'one', ...marker });

    await operator.patch(instance, {
      enabled: true,
      weight: 3,
      metadata: hasOverrides ? {} : instance.metadata,
    });
    await expect.poll(() => operator.isVisible(instance)).toBe(true);
    const [{ weight, metadata }] = await operator.view(instance);
    expect({ weight, metadata }).toEqual({ weight: 3, metadata: { release: 'one' } });
  });

  test('written alone replaces the metadata where there are no overrides', async ({
    clients,
    instance,
    expect,
  }) => {
    await clients.register(instance);

    await operator.patch(instance, { enabled: false, metadata: marker });

    expect((await untilDisabled(instance)).metadata).toEqual({
      ...(hasOverrides && { release: 'one' }),
      ...marker,
    });
  });

  test.runIf(hasOverrides)(
    'reaches the next app, as would copied metadata',
    async ({ clients, instance, expect }) => {
      const app = await clients.register(instance);
      await operator.patch(instance, { enabled: false, metadata: { ...instance.metadata, ...marker } });
      await untilDisabled(instance);
      app.close();
      await untilGone(instance);

      await clients.register({ ...instance, metadata: { release: 'two' } });

      expect((await operator.find(instance))?.metadata).toEqual({ release: 'one', ...marker });
    },
  );
});

describe.runIf(hasOverrides).concurrent("a second instance at an app's address", () => {
  const throwaway = throwawayOn(
    async ({ method = 'GET', path, query }) => {
      const { status, body } = await operator.api.call(method, path, query);
      return { status, text: body, label: path };
    },
    operator.since('3.2') ? 'v3' : 'v1',
  );
  const inFull = (instance: Instance) => ({
    ...instance,
    namespace: 'public',
    group: 'DEFAULT_GROUP',
    cluster: 'DEFAULT',
  });

  test('would replace an HTTP app, which a beat tells from a gRPC one', async ({
    clients,
    instance,
    expect,
  }) => {
    const byHttp = { ...instance, port: 8081 };
    await clients.register(instance);
    await clients.register(byHttp, await clients.heartbeat());

    expect(await throwaway.isTaken(inFull(instance))).toBe(false);
    expect(await throwaway.isTaken(inFull(byHttp))).toBe(true);
  });

  test('stays unhealthy under an override, and leaves the gRPC app in place', async ({
    clients,
    instance,
    expect,
  }) => {
    await clients.register(instance);
    await operator.patch(instance, { enabled: true, weight: 3 });
    const health = async () => (await operator.instances(instance)).map(({ healthy }) => healthy);

    await throwaway.register(inFull(instance));
    await expect.poll(health).toEqual(expect.arrayContaining([true, false]));
    await throwaway.register({ ...inFull(instance), cluster: 'spare' });
    await throwaway.deregister({ ...inFull(instance), cluster: 'spare' });

    await expect.poll(health).toEqual([true]);
    expect(await throwaway.isTaken(inFull(instance))).toBe(false);
  });
});

describe.concurrent('an absent instance', () => {
  test.skipIf(line === 'r-nacos')('is refused a partial update', async ({ clients, instance, expect }) => {
    await clients.catchUp(instance);

    const { status, body } = await smallestDisable(instance);

    // On 2.x the status depends on which of the server's error handlers comes first.
    expect({ '1.4': [400], '2': [404, 500], '3': [404] }[line]).toContain(status);
    expect(body).toMatch(/no matched ip found|instance not (found|exist)/i);
  });

  test('is created by a full update, or on 2+ awaited by it', async ({ clients, instance, expect }) => {
    await clients.catchUp(instance);

    expect((await operator.put(instance, { enabled: false })).status).toBe(200);

    await clients.catchUp(instance);
    expect((await operator.find(instance)) === undefined).toBe(hasOverrides);
    if (hasOverrides) await clients.register(instance);
    expect(await operator.find(instance)).toMatchObject({ enabled: false });
  });

  test.runIf(hasOverrides)(
    'is freed for the next app by a full update',
    async ({ clients, instance, expect }) => {
      const app = await clients.register(instance);
      await disable(instance, { [MARKER]: 'ours' });
      app.close();
      await untilGone(instance);

      expect((await operator.put(instance, { enabled: true, weight: 3 })).status).toBe(200);

      await clients.register({ ...instance, weight: 7, metadata: { release: 'two' } });
      const [{ weight, metadata }] = await operator.view(instance);
      // The weight cannot be left out of an override.
      expect({ weight, metadata }).toEqual({ weight: 3, metadata: { release: 'two' } });
    },
  );
});
