import { setTimeout as sleep } from 'node:timers/promises';
import { describe } from 'vitest';
import { sendOk } from '../../lab/http.ts';
import { loopbackAlias } from '../../lab/loopback.ts';
import { startNacos } from '../../lab/nacos/server.ts';
import { connect, usualProtocol } from '../../lab/scene/provider.ts';
import { lostInBurst } from '../../lab/scene/rare-callers.ts';
import { withBudget } from '../../lab/scene/scene.ts';
import { until } from '../../lab/wait.ts';
import { startBusyPod } from './busy-pod.ts';
import { test } from './fixtures.ts';

// Nacos 1.4 forgets the disable, so the next heartbeat brings the instance back. Nacos 2 replays its Raft log.
describe.concurrent.each(['1.4', '2'] as const)('Nacos %s, restarted in mid-hold', (line) => {
  test('costs no request, and the app can come back', async ({ sceneOn, expect, onTestFinished }) => {
    const nacos = await startNacos({ line, host: loopbackAlias(), port: 8848 });
    onTestFinished(() => nacos.stop());
    const scene = await sceneOn(nacos.access);
    const pod = await startBusyPod(scene, { flags: { ...withBudget(180_000), quiet: '3s' } });
    // However long the restart takes, this peer keeps the hold open until it is over.
    const localAddress = loopbackAlias();
    const poller = scene.load(() => sendOk(pod.app.url, { localAddress }));

    const stopping = pod.stop();
    await pod.sidecar.untilState('holding');
    await nacos.nodes[0].restart();
    await nacos.ready();
    await until('the app to register again', () => pod.app.listed());
    expect((await poller.stop()).failures).toEqual([]);

    const { report, losses } = await stopping;
    expect(report.outcome).toBe('clean');
    // Until instances have registered again, a restarted server hands out empty lists. No sidecar can help that.
    expect(losses.filter(({ reason }) => reason !== 'no instance to call')).toEqual([]);
    await pod.expectComeback(expect);
  });
});

describe.concurrent.each(['1.4', '2'] as const)('Nacos %s, restarted just before the hook', (line) => {
  test('costs no request of a subscriber that is not back yet', async ({
    sceneOn,
    expect,
    onTestFinished,
  }) => {
    const nacos = await startNacos({ line, host: loopbackAlias(), port: 8848 });
    onTestFinished(() => nacos.stop());
    const scene = await sceneOn(nacos.access);
    const [pod, sibling] = await Promise.all([scene.pod({ 'caller-cache': '6s' }), scene.provider()]);
    // It has never called, and the sidecar has not read the subscribers since it came.
    const caller = await scene.caller({ cacheMs: 0 });
    caller.client.close();
    await nacos.nodes[0].restart();
    await nacos.ready();
    await until('the apps to register again', async () => (await pod.app.isVisible()) && sibling.isVisible());

    const stopped = scene.stopApp(pod);
    const lost = stopped.then(() => lostInBurst(caller));
    await sleep(4500);
    const client = await connect(scene.nacos, usualProtocol(scene.operator), { localAddress: caller.ip });
    scene.defer(() => client.close());
    await client.subscribe(scene.service, caller.update);

    expect(await lost).toEqual([]);
    expect((await stopped).outcome).toBe('clean');
  });
});
