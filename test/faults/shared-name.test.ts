import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { inject } from 'vitest';
import { withBudget } from '../../lab/scene/scene.ts';
import { withHostsFile } from './cluster.ts';
import { test } from './fixtures.ts';

const NAME = 'orders-headless.test';

test('a name that led to the first replica alone is not disabled once a second shares it', async ({
  sceneOn,
  expect,
}) => {
  const scene = await sceneOn(inject('servers')['2']);
  const app = scene.newProvider();
  await app.start({ ip: NAME });
  const hosts = join(await scene.folder(), 'hosts');
  await writeFile(hosts, `${app.ip} ${NAME}\n`);
  const flags = { 'registers-as': NAME, ...withBudget(6000) };
  const sidecar = await scene.sidecar(app, flags, { prefix: withHostsFile(hosts) });
  const second = scene.newProvider({ port: app.port });
  await second.start({ ip: NAME });
  await writeFile(hosts, `${app.ip} ${NAME}\n${second.ip} ${NAME}\n`);
  const caller = await scene.caller({ reach: () => second, cacheMs: 0 });
  const load = scene.load(() => caller.call());

  const report = await scene.hook(sidecar);

  expect((await load.stop()).failures).toEqual([]);
  expect(report.outcome).toBe('unconfirmed');
  expect(report.warnings.join()).toContain(`${NAME} also leads to other pods`);
});
