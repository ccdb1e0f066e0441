import { setTimeout as sleep } from 'node:timers/promises';
import { describe } from 'vitest';
import type { Load } from '../../../lab/load.ts';
import { expectAddressFreed, expectInService } from '../../../lab/scene/checks.ts';
import type { Provider } from '../../../lab/scene/provider.ts';
import { lostInBurst, startPoller } from '../../../lab/scene/rare-callers.ts';
import { forgetNotes } from '../../../lab/sidecar.ts';
import { unique } from '../../../lab/unique.ts';
import { until } from '../../../lab/wait.ts';
import { hasOverrides, line } from '../server.ts';
import { slowTest, test } from './fixtures.ts';
import { WARNS_WITH_E, withOddSs } from './odd-ss.ts';

/** From SIGTERM on, the app still listens but fails every new request. */
function refuseRequests(app: Provider): void {
  app.actions['/'] = () => Promise.reject(new Error('stopping'));
}

async function untilSent(load: Load, more: number): Promise<void> {
  const enough = load.sent + more;
  await until(`${more} more requests`, () => load.sent >= enough);
}

describe.concurrent('an app that still listens while it drains stays out of Nacos', () => {
  slowTest('when ss warns on stderr', async ({ scene, expect }) => {
    const pod = await scene.pod({}, { env: await withOddSs(scene, WARNS_WITH_E) });
    const { load, losses } = await scene.traffic(pod.app);

    const report = await scene.hook(pod.sidecar);
    refuseRequests(pod.app);
    await untilSent(load, 100);
    await pod.app.stop();

    expect(await losses()).toEqual([]);
    expect(report).toMatchObject({ outcome: 'clean', callerCount: 1 });
    await expectAddressFreed(expect, pod);
  });

  for (const [memory, run] of [
    ['its notes in /dev/shm', slowTest],
    ['its notes in --shared-dir', slowTest],
    ['only the marker', test],
  ] as const) {
    run(`when its sidecar is restarted with ${memory}`, async ({ scene, expect }) => {
      const env = { PRESTOP_SHARED_DIR: memory.includes('shared') ? await scene.folder() : undefined };
      const { app, sidecar } = await scene.pod({}, { env });
      const { load, losses } = await scene.traffic(app);
      await scene.hook(sidecar);
      refuseRequests(app);
      await sidecar.kill();
      if (!memory.includes('/dev/shm')) await forgetNotes(app.ip);

      const next = await scene.sidecar(app, {}, { env });
      await untilSent(load, 80);

      expect(await losses()).toEqual([]);
      expect(await next.json('/state')).toMatchObject({ state: 'released' });
      await app.stop();
      await expectAddressFreed(expect, { app, sidecar: next });
    });
  }
});

describe.concurrent('a hook that comes while --online-url is being called', () => {
  slowTest('starts a new shutdown', async ({ scene, expect }) => {
    const app = await scene.provider();
    const urls = { 'offline-url': `${app.url}/out`, 'online-url': `${app.url}/in` };
    const sidecar = await scene.sidecar(app, { 'grace-period': '10s', 'drain-time': '1s', ...urls });
    await scene.provider();
    let stopped;
    app.actions['/out'] = () => app.client.deregister(app.instance);
    const calling = new Promise<void>((resolve) => {
      app.actions['/in'] = async () => {
        await app.client.register(app.instance);
        resolve();
        await until('the hook', () => stopped !== undefined);
        await sleep(500);
      };
    });
    await scene.hook(sidecar);
    await calling;
    // On 1.4 a subscriber's hold would not fit a grace period this short.
    const poller = await startPoller(scene, { cacheMs: 500 });
    const load = scene.load(() => poller.call());
    await until('a request to reach the app', () => app.received.some(({ path }) => path === '/'));

    stopped = scene.stopApp({ app, sidecar });
    const report = await stopped;
    await untilSent(load, 10);

    expect((await load.stop()).failures).toEqual([]);
    // The first report had no caller. On a busy machine this one may reach so short a deadline.
    expect(report.callers).toMatchObject([{ address: poller.ip }]);
  });
});

describe.concurrent('a disable that an earlier pod left at the address', () => {
  slowTest.skipIf(line === 'r-nacos')(
    "stays on its persistent instance when another service's pod gets the address",
    async ({ scene, expect }) => {
      const dead = await scene.pod({}, { ephemeral: false, protocol: 'heartbeat' });
      await scene.provider({ ephemeral: false, protocol: 'heartbeat' });
      await scene.hook(dead.sidecar);
      dead.app.kill();
      await dead.sidecar.terminate();
      await forgetNotes(dead.app.ip);
      const caller = await scene.caller();
      const load = scene.load(() => caller.call());

      const other = scene.newProvider({ ip: dead.app.ip, port: dead.app.port, service: unique('stock') });
      refuseRequests(other);
      const sidecar = await scene.startSidecar(other);
      await other.start();
      await until(
        'the sidecar to decide',
        () => load.lost > 0 || sidecar.child.output.includes('stays disabled'),
      );
      await untilSent(load, 20);

      expect((await load.stop()).failures).toEqual([]);
      expect(await dead.app.listed()).toMatchObject({ enabled: false });
      expect((await sidecar.plan()).warnings.join()).toContain(scene.service.service);
      await expectInService(expect, other);
    },
  );

  slowTest.runIf(hasOverrides)(
    "is undone for a service that registers 8 s after the app's first",
    async ({ scene, expect }) => {
      const { app: late, sidecar: killed } = await scene.pod();
      await scene.hook(killed);
      await killed.kill();
      await late.stop();
      await late.untilGone();
      await forgetNotes(late.ip);
      const first = scene.newProvider({ ip: late.ip, port: late.port, service: unique('stock') });
      const sidecar = await scene.startSidecar(first);
      await first.start();
      await sidecar.untilReady();
      await sleep(8000);

      await late.register();

      await expectInService(expect, late);
      expect(await lostInBurst(await scene.caller())).toEqual([]);
    },
  );
});

describe.concurrent("a port in the metadata that is another program's", () => {
  slowTest('is not taken for the stopping app', async ({ scene, expect }) => {
    const database = scene.newProvider();
    await database.listen();
    const pod = await scene.pod({}, { ip: database.ip, metadata: { db: `localhost:${database.port}` } });
    await scene.stopApp(pod);

    await pod.app.start();

    await expectInService(expect, pod.app);
    await pod.sidecar.untilState('serving');
  });
});
