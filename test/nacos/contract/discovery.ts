import { describe } from 'vitest';
import { unique } from '../../../lab/unique.ts';
import { instanceParams, sameAddress } from '../../../lab/clients/naming.ts';
import { loopbackAlias } from '../../../lab/loopback.ts';
import { until } from '../../../lab/wait.ts';
import { line, operator } from '../server.ts';
import { disable, test } from './fixtures.ts';

describe.concurrent('finding what is registered at an address', () => {
  const clientApi = line === '3' ? '/v3/admin/ns/client' : '/v2/ns/client';
  const clientIds = async (): Promise<string[]> => (await operator.api.json('GET', `${clientApi}/list`)).data;
  const published = async (clientId: string) => {
    const { data } = await operator.api.json('GET', `${clientApi}/publish/list`, { clientId });
    return data.map((row) => ({
      namespace: row.namespace ?? row.namespaceId,
      group: row.group ?? row.groupName,
      service: row.serviceName,
      port: (row.registeredInstance ?? row.publisherInfo).port,
    }));
  };

  test.runIf(operator.since('2.2'))(
    'names an HTTP client after its instance',
    async ({ clients, instance, expect }) => {
      const elsewhere = { ...instance, namespace: unique('space'), group: 'payments' };
      await clients.register(elsewhere, await clients.heartbeat());

      const id = `${instance.ip}:8080#true`;
      expect(await clientIds()).toContain(id);
      expect(await published(id)).toEqual([
        { namespace: elsewhere.namespace, group: 'payments', service: instance.service, port: 8080 },
      ]);
    },
  );

  test.runIf(operator.since('2.3.2'))(
    'names a gRPC client after its socket, and expands its batch',
    async ({ clients, instance, expect }) => {
      const app = await clients.grpc({ clientIp: instance.ip });
      await app.registerBatch([instance, { ...instance, port: 8081 }]);
      await until('the batch to be listed', () => operator.find(instance));

      const params = { ...instanceParams(instance), ephemeral: undefined };
      const { data } = await operator.api.json('GET', `${clientApi}/service/publisher/list`, params);

      expect(data[0].clientId).toMatch(/^\d+_127\.0\.0\.1_\d+$/);
      expect(await published(data[0].clientId)).toMatchObject([{ port: 8080 }, { port: 8081 }]);
    },
  );

  test.runIf(operator.since('2.2'))(
    'shows the namespace "" of a gRPC client in its list, and takes it for public elsewhere',
    async ({ clients, instance, expect }) => {
      const hidden = { ...instance, namespace: '' };
      await (await clients.grpc({ localAddress: instance.ip })).register(hidden);
      await clients.catchUp(instance);

      const id = (await clientIds()).find((each) => each.includes(`_${instance.ip}_`));
      expect(await published(id)).toMatchObject([{ namespace: '', service: instance.service }]);
      expect(await operator.view(hidden)).toEqual(await operator.view(instance));
      expect(await operator.isVisible(hidden)).toBe(false);
    },
  );

  test.runIf(line === '1.4' || line === '2')(
    'filters the catalog on 1.4 alone',
    async ({ clients, instance, expect }) => {
      const ours = { ...instance, namespace: unique('space') };
      await Promise.all([
        clients.register(ours),
        clients.register({ ...ours, service: 'other', ip: loopbackAlias() }),
      ]);

      const params = { namespaceId: ours.namespace, instance: ours.ip, pageNo: 1, pageSize: 100 };
      const { serviceList } = await operator.api.json('GET', '/v1/ns/catalog/services', params);

      expect(serviceList.map(({ name }) => name).sort()).toEqual(
        line === '1.4' ? [ours.service] : [ours.service, 'other'],
      );
    },
  );

  test.runIf(line === '2')(
    'shows a disabled instance in the detailed catalog',
    async ({ clients, instance, expect }) => {
      const ours = { ...instance, namespace: unique('space') };
      await clients.register(ours);
      await disable(ours);

      const params = { namespaceId: ours.namespace, withInstances: true, pageNo: 1, pageSize: 100 };
      const [{ clusterMap, ...names }] = await operator.api.json('GET', '/v1/ns/catalog/services', params);

      expect(names).toMatchObject({ serviceName: ours.service, groupName: 'DEFAULT_GROUP' });
      expect(clusterMap.DEFAULT.hosts.find((host) => sameAddress(host, ours))).toMatchObject({
        enabled: false,
      });
    },
  );
});
