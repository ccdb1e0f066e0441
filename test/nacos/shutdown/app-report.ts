import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { describe } from 'vitest';
import { isWrite } from '../../../lab/proxy.ts';
import type { Scene } from '../../../lab/scene/scene.ts';
import { hasGrpc, nacos } from '../server.ts';
import { test } from './fixtures.ts';

const NO_SETTINGS = { nacos: undefined, username: undefined };
const NO_PASSWORD = { env: { PRESTOP_PASSWORD: '' } };

async function sharedDirWith(scene: Scene, report?: object) {
  const folder = await scene.folder();
  if (report) await writeFile(join(folder, 'app.json'), JSON.stringify({ v: 1, ...report }));
  return { 'shared-dir': folder };
}

describe.concurrent('a sidecar with no Nacos settings', () => {
  test('takes them from the app, and writes nothing for an app that withdraws itself', async ({
    scene,
    expect,
  }) => {
    const [proxy, app] = await Promise.all([scene.proxy(), scene.provider()]);
    const writes = [];
    proxy.fault = (_, request) => {
      if (isWrite(request)) writes.push(request.path);
      return false;
    };
    const { host, pathname } = new URL(proxy.url);
    const told = { servers: host, contextPath: pathname, username: nacos.username, password: nacos.password };
    const report = {
      nacos: [told],
      registers: true,
      withdraws: true,
      ready: true,
      services: [scene.service],
    };
    const sidecar = await scene.sidecar(
      app,
      { ...NO_SETTINGS, ...(await sharedDirWith(scene, report)) },
      NO_PASSWORD,
    );
    const { losses } = await scene.traffic(app);
    const { headers } = await sidecar.send('/state');

    const stopped = scene.stopApp({ app, sidecar });
    for (let etag = headers.etag, admitted = true; admitted;) {
      const reply = await sidecar.send(`/state?unless=${encodeURIComponent(etag)}`);
      [etag, admitted] = [reply.headers.etag, JSON.parse(reply.body).admitted];
    }
    await app.client.deregister(app.instance);

    expect(await stopped).toMatchObject({ outcome: 'clean', registrationCount: 1, callerCount: 1 });
    expect([await losses(), writes]).toEqual([[], []]);
    if (nacos.password) expect(sidecar.child.output).not.toContain(nacos.password);
  });

  // A lab server other than the stand-in listens on a port that ends in 848.
  test.runIf(hasGrpc && nacos.url.includes('848/'))(
    "finds Nacos by the app's connection, and sends it no password",
    async ({ scene, expect }) => {
      const app = await scene.provider();
      const flags = {
        nacos: undefined,
        username: nacos.username ?? 'someone',
        ...(await sharedDirWith(scene)),
      };
      const sidecar = await scene.sidecar(app, flags, {
        env: { PRESTOP_PASSWORD: nacos.password ?? 'secret' },
      });

      const plan = await sidecar.plan();

      // With a right password at hand, only its not being sent explains a refusal.
      expect(plan.nacos.access).toBe(nacos.password ? 'bad-login' : 'ok');
      expect(plan.registrationCount).toBe(nacos.password ? 0 : 1);
    },
  );

  test('is ready at once, and stops with no hold, for an app that registers nothing', async ({
    scene,
    expect,
  }) => {
    const app = scene.newProvider();
    await app.listen();
    const sidecar = await scene.startSidecar(
      app,
      { ...NO_SETTINGS, 'caller-cache': undefined, ...(await sharedDirWith(scene, { registers: false })) },
      NO_PASSWORD,
    );

    expect((await sidecar.send('/ready')).status).toBe(200);
    expect(await scene.hook(sidecar)).toMatchObject({ outcome: 'clean', callers: [], warnings: [] });
  });
});
