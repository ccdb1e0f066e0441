import { readFile, writeFile } from 'node:fs/promises';
import { Agent, createServer } from 'node:http';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe } from 'vitest';
import { sendOk } from '../../../lab/http.ts';
import { loopbackAlias } from '../../../lab/loopback.ts';
import { listen } from '../../../lab/ports.ts';
import { callerAt } from '../../../lab/scene/checks.ts';
import { COVERS_RARE_CACHE, lostInBurst, startPoller } from '../../../lab/scene/rare-callers.ts';
import type { Scene } from '../../../lab/scene/scene.ts';
import type { Sidecar } from '../../../lab/sidecar.ts';
import { until } from '../../../lab/wait.ts';
import { slowTest, test } from './fixtures.ts';

const ELEVEN_MINUTES_MS = 660_000;
const DEFAULT_SCOPE = { namespace: 'public', group: 'DEFAULT_GROUP' };

/** What a sibling's sidecar does: it tells its pollers, and is told the other's. */
async function swap(scene: Scene, sidecar: Sidecar, pollers: { address: string; agoMs: number }[] = []) {
  const body = JSON.stringify({ ...DEFAULT_SCOPE, ...scene.service, pollers });
  const reply = await sidecar.send('/pollers', { method: 'POST', body, localAddress: loopbackAlias() });
  return JSON.parse(reply.body).pollers;
}

/** The caller closes first, so no socket of the app is left in TIME-WAIT to show the call. */
async function callAndHangUp({ ip }: { ip: string }, { url }: { url: string }): Promise<void> {
  const agent = new Agent({ keepAlive: true, localAddress: ip });
  await sendOk(url, { agent });
  agent.destroy();
}

describe.concurrent('a gateway that polls Nacos is waited for', () => {
  test('when it has called only a sibling', async ({ scene, expect }) => {
    const [pod, sibling] = await Promise.all([scene.pod(COVERS_RARE_CACHE), scene.pod(COVERS_RARE_CACHE)]);
    const gateway = await startPoller(scene);
    await sendOk(sibling.app.url, { localAddress: gateway.ip });

    const report = await scene.stopApp(pod);

    expect(await lostInBurst(gateway)).toEqual([]);
    expect(report).toMatchObject({ outcome: 'clean', callers: [{ address: gateway.ip }] });
  });

  slowTest('when it has called only a sibling whose sidecar is frozen', async ({ scene, expect }) => {
    const [pod, sibling] = await Promise.all([scene.pod(COVERS_RARE_CACHE), scene.pod(COVERS_RARE_CACHE)]);
    const gateway = await startPoller(scene);
    sibling.sidecar.child.signal('SIGSTOP');
    await sendOk(sibling.app.url, { localAddress: gateway.ip });

    const report = await scene.stopApp(pod);

    expect(await lostInBurst(gateway)).toEqual([]);
    expect(report.callers).toMatchObject([{ reason: expect.stringContaining(sibling.app.ip) }]);
  });

  slowTest('when a slow sibling names it, which is not asked over and over', async ({ scene, expect }) => {
    const [pod, sibling] = await Promise.all([scene.pod(COVERS_RARE_CACHE), scene.provider()]);
    const gateway = await startPoller(scene);
    let questions = 0;
    const slowSidecar = createServer(async ({ url }, response) => {
      if (url !== '/pollers') return response.writeHead(404).end();
      questions++;
      await sleep(2000);
      const pollers = [{ address: gateway.ip, agoMs: 0 }];
      return response.end(JSON.stringify({ ...DEFAULT_SCOPE, ...scene.service, pollers }));
    });
    await listen(slowSidecar, sibling.ip, scene.sidecarPort);
    scene.defer(() => slowSidecar.close());

    const report = await scene.stopApp(pod);

    expect(await lostInBurst(gateway)).toEqual([]);
    expect(report).toMatchObject({ outcome: 'clean', callers: [{ address: gateway.ip }] });
    // At the hook, once more, and perhaps at the end of the start-up.
    expect(questions).toBeLessThanOrEqual(3);
  });

  slowTest('when it has called only a sibling that stops at the same time', async ({ scene, expect }) => {
    const [pod, sibling] = await Promise.all([scene.pod(COVERS_RARE_CACHE), scene.pod(COVERS_RARE_CACHE)]);
    await scene.provider();
    const gateway = await startPoller(scene);
    await sendOk(sibling.app.url, { localAddress: gateway.ip });

    const [stopped, siblingStopped] = [scene.stopApp(pod), scene.stopApp(sibling)];
    const report = await stopped;

    expect(await lostInBurst(gateway)).toEqual([]);
    expect([report, await siblingStopped]).toMatchObject(
      Array(2).fill({ callers: [{ address: gateway.ip }] }),
    );
  });

  slowTest('when it last called 11 minutes ago, two rollouts back', async ({ scene, expect }) => {
    const address = loopbackAlias();
    const first = await scene.pod(COVERS_RARE_CACHE);
    await swap(scene, first.sidecar, [{ address, agoMs: ELEVEN_MINUTES_MS }]);
    const calledAt = Date.now() - ELEVEN_MINUTES_MS;
    const gateway = await startPoller(scene, { ip: address });

    const second = await scene.pod(COVERS_RARE_CACHE);
    await scene.stopApp(first);
    await first.sidecar.terminate();
    const third = await scene.pod(COVERS_RARE_CACHE);
    const report = await scene.stopApp(second);
    const leastAgeMs = Date.now() - calledAt;
    const remembered = await swap(scene, third.sidecar);

    expect(await lostInBurst(gateway)).toEqual([]);
    expect(report).toMatchObject({ outcome: 'clean', callers: [{ address }] });
    expect(remembered).toMatchObject([{ address }]);
    expect(remembered[0].agoMs).toBeGreaterThanOrEqual(leastAgeMs);
  });

  slowTest('when it called just before the sidecar was restarted', async ({ scene, expect }) => {
    const { app, sidecar } = await scene.pod(COVERS_RARE_CACHE);
    await scene.provider();
    const gateway = await startPoller(scene);
    await callAndHangUp(gateway, app);
    await sidecar.plan();
    await sidecar.kill();

    const report = await scene.stopApp({ app, sidecar: await scene.sidecar(app, COVERS_RARE_CACHE) });

    expect(await lostInBurst(gateway)).toEqual([]);
    expect(report.outcome).toBe('clean');
  });

  slowTest(
    'when the notes of an earlier sidecar say that it called 11 minutes ago',
    async ({ scene, expect }) => {
      const folder = await scene.folder();
      const env = { PRESTOP_SHARED_DIR: folder };
      const { app, sidecar } = await scene.pod(COVERS_RARE_CACHE, { env });
      await scene.provider();
      const gateway = await startPoller(scene);
      await callAndHangUp(gateway, app);
      const path = join(folder, 'notes.json');
      await until('a note', async () => (await readFile(path, 'utf8')).includes(gateway.ip));
      await sidecar.kill();
      const notes = JSON.parse(await readFile(path, 'utf8'));
      for (const poller of notes.pollers) poller.at -= ELEVEN_MINUTES_MS;
      await writeFile(path, JSON.stringify(notes));

      const report = await scene.stopApp({
        app,
        sidecar: await scene.sidecar(app, COVERS_RARE_CACHE, { env }),
      });

      expect(await lostInBurst(gateway)).toEqual([]);
      expect(report.outcome).toBe('clean');
      expect(callerAt(report, gateway.ip)).toBeDefined();
    },
  );
});
