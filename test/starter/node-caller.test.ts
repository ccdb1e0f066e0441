import { expect, test } from 'vitest';
import { send } from '../../lab/http.ts';
import { createPod } from '../../lab/network.ts';
import { call, reach } from '../../lab/rollout.ts';
import { until } from '../../lab/wait.ts';
import * as lab from './scene.ts';
import { entryOf } from './service.ts';

const answersOf = async (caller, service: string, path?: string) =>
  new Set(await Promise.all(Array.from({ length: 30 }, () => call(caller, service, path))));

test.concurrent(
  'sees every cluster unless told otherwise, and acknowledges in any namespace and group',
  async (context) => {
    const scene = lab.scene(context);
    const where = { namespace: 'node-test', group: 'SHOP' };
    const [east, west, caller] = await Promise.all([
      scene.provider(['node-clusters'], createPod(), { ...where, cluster: 'east' }),
      scene.provider(['node-clusters'], createPod(), { ...where, cluster: 'west' }),
      scene.nodeCaller({ namespace: where.namespace }),
    ]);
    const sidecar = await scene.sidecar(
      east.pod,
      '--service=node-clusters',
      '--namespace=node-test',
      '--group=SHOP',
    );
    await until(
      'both clusters',
      async () => (await answersOf(caller, 'node-clusters', 'x?group=SHOP')).size === 2,
    );
    expect(await answersOf(caller, 'node-clusters', 'x?group=SHOP&cluster=west')).toEqual(
      new Set([west.pod.ip]),
    );

    expect(entryOf(await sidecar.prestop(), caller).source).toBe('ack');
    await expect(call(caller, 'node-clusters', 'x?group=SHOP&cluster=east')).rejects.toThrow(
      'in cluster east',
    );
  },
);

test.concurrent('does not acknowledge the last instance, which it goes on calling', async (context) => {
  const scene = lab.scene(context);
  const [provider, caller] = await Promise.all([scene.provider(['node-last']), scene.nodeCaller()]);
  const sidecar = await scene.sidecar(provider.pod, '--service=node-last', '--caller-cache=0s');
  await reach(caller, 'node-last', provider);

  expect(entryOf(await sidecar.prestop(), caller).source).toBe('setting');
  expect(await call(caller, 'node-last')).toBe(provider.pod.ip);
});

test.concurrent(
  'finds a service that appears later, calls on when a pod has no sidecar, and lets the process end',
  async (context) => {
    const scene = lab.scene(context);
    const caller = await scene.nodeCaller();
    await expect(call(caller, 'node-late')).rejects.toThrow(
      'No instance of DEFAULT_GROUP@@node-late in namespace public',
    );
    const [leaving, staying] = await Promise.all([
      scene.provider(['node-late']),
      scene.provider(['node-late']),
    ]);
    await reach(caller, 'node-late', leaving);
    await reach(caller, 'node-late', staying);

    await lab.operator.disable(leaving.instances[0]);
    await until('the removal', async () => !(await answersOf(caller, 'node-late')).has(leaving.pod.ip));
    expect(await caller.child.stop()).toEqual({ code: 0, signal: null });
    // The script prints what would still keep it alive.
    expect(caller.child.lines).toEqual(['@ready', '@closed timers=0']);
  },
);

test.concurrent('names the cause when Nacos is unreachable, and never the password', async (context) => {
  const caller = await lab
    .scene(context)
    .nodeCaller({ nacos: '127.0.0.1:1', username: 'app', password: 'hunter2' });
  const { body } = await send(`${caller.url}/call/orders/x`);
  expect(body).toMatch(/No instance of .*127\.0\.0\.1:1.*ECONNREFUSED/);
  expect(body + caller.child.output).not.toContain('hunter2');
});
