import { expect, test } from 'vitest';
import { APP_PORT } from '../../lab/java.ts';
import { run } from '../../lab/process.ts';
import { until } from '../../lab/wait.ts';
import * as lab from './scene.ts';
import { entryOf, startService, summarise } from './service.ts';

const CACHE_MS = 4000;
const HOLD_MS = 1000 + CACHE_MS;
const POST_EACH = `
  const [, url, ...bodies] = process.argv;
  const headers = { 'content-type': 'application/json' };
  for (const body of bodies) console.log((await fetch(url, { method: 'POST', headers, body })).status);`;

test.concurrent(
  'an acknowledgement from another address, for another service or from an earlier shutdown shortens nothing',
  async (context) => {
    const scene = lab.scene(context);
    const service = await startService(scene, ['stray', 'stray-other'], '--caller-cache', `${CACHE_MS}ms`);
    const [caller, neighbour] = await Promise.all([
      scene.app('caller', { env: { SPRING_CLOUD_LOADBALANCER_CACHE_TTL: `${CACHE_MS}ms` } }),
      scene.nodeCaller(),
    ]);
    const { ip } = service.pod;
    const removal = { namespace: 'public', group: 'DEFAULT_GROUP', service: 'stray', ip, port: APP_PORT };

    /** Sends these from the caller's address, and returns the statuses. */
    const acknowledge = async (...changes: object[]) => {
      const bodies = changes.map((change) => JSON.stringify({ ...removal, ...change }));
      const [command, ...args] = [...caller.pod.enter, process.execPath, '--input-type=module', '--eval'];
      const { output } = await run(command, [...args, POST_EACH, `http://${ip}:18848/ack`, ...bodies]);
      return output.trim().split('\n').map(Number);
    };
    const shutDown = async (rare, changes: object[]) => {
      await service.start();
      await service.reach(caller);
      const isHolding = async () => (await service.sidecar.state()) === 'holding';
      const [shutdown, statuses] = await Promise.all([
        service.shutDown({ busy: [neighbour], rare }),
        until('the hold', isHolding, { intervalMs: 20 }).then(() => acknowledge(...changes)),
      ]);
      expect(shutdown.lost.slice(0, 5), shutdown.story).toEqual([]);
      expect(statuses).toHaveLength(changes.length);
      return shutdown;
    };

    const shutdowns = [];
    for (let round = 0; round < lab.RUNS; round++) {
      // The caller still has the instance when this is sent for it, so it makes no call afterwards.
      const earlier = await shutDown([], [{}]);
      expect(entryOf(earlier.report, caller).source).toBe('ack');
      await service.start();
      expect(await acknowledge({}), 'a late copy').toEqual([409]);

      const strays = [{ service: 'stray-other' }, { group: 'OTHER' }, { namespace: 'other' }, { port: 1 }];
      const shutdown = await shutDown([caller], strays);
      expect(entryOf(shutdown.report, neighbour).source, 'the one from another address').toBe('ack');
      expect(entryOf(shutdown.report, caller)).toMatchObject({ source: 'setting', holdMs: HOLD_MS });
      expect(shutdown.report.heldMs).toBeGreaterThanOrEqual(HOLD_MS);
      shutdowns.push({ ...shutdown, ackDelaysMs: [] });
    }
    scene.print(summarise(shutdowns));
  },
);
