import { describe, inject } from 'vitest';
import { expectAddressFreed } from '../../lab/scene/checks.ts';
import { test } from './fixtures.ts';

const servers = inject('servers');

describe.concurrent.each([
  ['1.4', '2'],
  ['2', '3'],
  ['2', '3.2'],
  ['3.2', '2'],
] as const)('when Nacos goes from %s to %s under a running sidecar', (from, to) => {
  // Behind a proxy no connection breaks, so only the answers can tell the sidecar of the change.
  test('the next hook loses no request, and pins no metadata', async ({ sceneOn, expect }) => {
    const [old, scene] = await Promise.all([sceneOn(servers[from]), sceneOn(servers[to])]);
    const proxy = await old.proxy();
    const app = await scene.provider();
    await old.newProvider(app.instance).register();
    const sidecar = await scene.sidecar(app, { nacos: proxy.url });
    expect((await sidecar.plan()).nacos).toEqual({ version: old.operator.version, access: 'ok' });
    const { losses } = await scene.traffic(app);

    proxy.target = scene.nacos.url;
    const report = await scene.stopApp({ app, sidecar });

    expect(await losses()).toEqual([]);
    expect(report).toMatchObject({ outcome: 'clean', registrationCount: 1 });
    expect((await sidecar.plan()).nacos.version).toBe(scene.operator.version);
    await expectAddressFreed(expect, { app, sidecar });
  });
});
