import { until } from '../wait.ts';
import type { Instance, NamingClient } from './naming.ts';
import type { Operator } from './operator.ts';

const REPEAT_MS = 5000;

/**
 * Registers, and waits until Nacos lists the instance. Nacos rebuilds a service's list only on a change, and announces
 * a registration before it indexes it (`ClientServiceIndexesManager`). So a starved server can leave one out for good.
 */
export async function registerUntilListed(operator: Operator, client: NamingClient, instance: Instance) {
  await client.register(instance);
  let repeatAt = performance.now() + REPEAT_MS;
  await until(`Nacos to list ${instance.ip}:${instance.port} in ${instance.service}`, async () => {
    if (await operator.find(instance)) return true;
    if (performance.now() < repeatAt) return false;
    repeatAt = performance.now() + REPEAT_MS;
    await client.register(instance);
  });
}
