import { describe } from 'vitest';
import { sendOk } from '../../lab/http.ts';
import { loopbackAlias } from '../../lab/loopback.ts';
import { startNacos } from '../../lab/nacos/server.ts';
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
