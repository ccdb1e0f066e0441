import { HttpApi } from '../clients/http-api.ts';
import { instanceParams, type NacosAccess } from '../clients/naming.ts';
import { until } from '../wait.ts';

/** A node says that it has started before it is UP and before Raft has a leader, so try a real update. */
export async function takesWrites(access: NacosAccess) {
  const api = new HttpApi(access);
  const params = instanceParams({
    service: 'lab-readiness',
    ip: '127.0.0.1',
    port: Number(new URL(access.url).port),
  });
  await until(
    `${access.url} to take writes`,
    async () => {
      const path = (await api.isV3()) ? '/v3/admin/ns/instance' : '/v1/ns/instance';
      for (const method of ['POST', 'PUT', 'DELETE']) await api.text(method, path, params);
      return true;
    },
    { intervalMs: 300, timeoutMs: 120_000 },
  );
}
