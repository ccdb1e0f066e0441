import { hostname } from 'node:os';
import { describe } from 'vitest';
import type { Host } from '../../../lab/clients/naming.ts';
import { loopbackAlias } from '../../../lab/loopback.ts';
import { expectInService } from '../../../lab/scene/checks.ts';
import type { Provider } from '../../../lab/scene/provider.ts';
import { lostInBurst } from '../../../lab/scene/rare-callers.ts';
import type { Scene } from '../../../lab/scene/scene.ts';
import { unique } from '../../../lab/unique.ts';
import { until } from '../../../lab/wait.ts';
import { slowTest, test } from './fixtures.ts';

async function providerKnownAs(scene: Scene, registered: { ip: string; port?: number }): Promise<Provider> {
  const app = scene.newProvider();
  await app.start(registered);
  return app;
}

/** Stands in for DNS and for a host's published ports. */
function reachAmong(apps: Provider[]) {
  return (host: Host) => apps.find(({ instance }) => instance.ip === host.ip && instance.port === host.port)!;
}

const registersAs = (value: string) => ({ env: { PRESTOP_REGISTERS_AS: value } });

describe.concurrent('--registers-as', () => {
  slowTest("withdraws a name of the pod's own, and brings it back", async ({ scene, expect }) => {
    const domain = `${unique('orders')}.test`;
    const name = `${hostname().toLowerCase()}.${domain}`;
    const app = await providerKnownAs(scene, { ip: name });
    const sibling = await providerKnownAs(scene, { ip: `sibling.${domain}` });
    const sidecar = await scene.startSidecar(app, {}, registersAs(name));
    const caller = await scene.caller({ reach: reachAmong([app, sibling]) });
    const load = scene.load(() => caller.call());
    await until('a request to reach the app', () => app.received.length > 0);

    const report = await scene.stopApp({ app, sidecar });

    expect([...(await lostInBurst(caller)), ...(await load.stop()).failures]).toEqual([]);
    expect(report).toMatchObject({ outcome: 'clean', registrationCount: 1 });
    await app.start();
    await expectInService(expect, app);
  });

  test('withdraws a published port, and not the neighbour on that host', async ({ scene, expect }) => {
    const host = loopbackAlias();
    const app = await providerKnownAs(scene, { ip: host, port: 18_080 });
    // The neighbour has published the very port on which the app listens in its container.
    const neighbour = await providerKnownAs(scene, { ip: host, port: app.port });
    const sidecar = await scene.startSidecar(app, { 'host-ip': undefined }, registersAs(`${host}:18080`));
    const caller = await scene.caller({ reach: reachAmong([app, neighbour]) });
    const load = scene.load(() => caller.call());
    await until('a request to reach the app', () => app.received.length > 0);

    const report = await sidecar.hook();
    await app.stop();

    expect([...(await lostInBurst(caller)), ...(await load.stop()).failures]).toEqual([]);
    expect(report).toMatchObject({ outcome: 'clean', registrationCount: 1 });
    await expectInService(expect, neighbour);
    await app.start();
    await expectInService(expect, app);
  });

  slowTest('never disables a name that all replicas share', async ({ scene, expect }) => {
    // Like a Service's name, this one leads to an address that is not the pod's.
    const app = await providerKnownAs(scene, { ip: 'localhost' });
    const sibling = await providerKnownAs(scene, { ip: 'localhost', port: app.port });
    const sidecar = await scene.startSidecar(app, {}, registersAs('localhost'));
    const caller = await scene.caller({ reach: () => sibling, cacheMs: 0 });
    const load = scene.load(() => caller.call());

    const plan = await sidecar.plan();
    const report = await scene.hook(sidecar);

    expect([...(await lostInBurst(caller)), ...(await load.stop()).failures]).toEqual([]);
    expect(report.outcome).toBe('unconfirmed');
    expect(plan.warnings.join()).toContain('localhost also leads to other pods');
    expect(await sibling.isVisible()).toBe(true);
  });
});
