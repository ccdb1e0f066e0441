import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { createPod } from '../../lab/network.ts';
import { until } from '../../lab/wait.ts';
import { attachStarter, buildStarter } from '../../lab/java-starter.ts';
import * as lab from './scene.ts';
import { entryOf, startService, summarise, type Service } from './service.ts';

const { CACHE_ON, LONG_TTL, SLOW_RIBBON } = lab;
const jars = [await buildStarter()];

/** Stops one service and then the other, with the roles crossed, so that every caller is both busy and rare. */
async function shutDownBoth([first, second]: Service[], callers, source: string) {
  const even = callers.filter((_, index) => index % 2 === 0);
  const odd = callers.filter((_, index) => index % 2 === 1);
  const shutdowns = [
    await first.shutDown({ busy: even, rare: odd }),
    await second.shutDown({ busy: odd, rare: even }),
  ];
  for (const { report, lost, story } of shutdowns) {
    expect(lost.slice(0, 5), story).toEqual([]);
    expect(report.outcome).toBe('clean');
    for (const caller of callers) expect(entryOf(report, caller), story).toMatchObject({ source });
    expect(report.callers.filter((caller) => caller.source !== source)).toEqual([]);
    expect(report.heldMs).toBeGreaterThanOrEqual(2000);
  }
  return shutdowns;
}

test.concurrent(
  'callers with the starter or the Node library are released by their acknowledgements',
  async (context) => {
    const scene = lab.scene(context);
    const services = await Promise.all(['acked-a', 'acked-b'].map((name) => startService(scene, [name])));
    await lab.publishConfig('acked', [SLOW_RIBBON, `acked-a.${SLOW_RIBBON}`, CACHE_ON, LONG_TTL]);
    // A 1.x client reports its host name's address. That is the pod's in Kubernetes, and loopback here.
    const pod = createPod();
    const ownAddress = { 'com.alibaba.nacos.client.naming.local.ip': pod.ip };
    const isFatJar = true;
    const configured = { name: 'acked', isFatJar, properties: lab.loadConfig.bootstrap() };
    const imported = {
      properties: { ...lab.loadConfig.import('acked'), 'spring.main.lazy-initialization': true },
    };
    // One at a time: a starved Nacos client gives up on its configuration.
    const callers = [
      await scene.attached('ribbon', configured),
      await scene.attached('caller-boot2', configured),
      await scene.app('ribbon', { jars, nacosClient: '1.4.6', pod, properties: ownAddress }),
      { ...(await scene.attached('caller', { isFatJar, jdk: 25, ...imported })), isPlain: true },
      await scene.attached('gateway', { isFatJar }),
      await scene.attached('caller-boot4', { isFatJar, jdk: 25, args: [`--${CACHE_ON}`, `--${LONG_TTL}`] }),
      await scene.nodeCaller(),
    ];
    for (const { child } of [callers[0], callers[1], callers[3]])
      expect(child.output).toContain(lab.CONFIG_MARK);

    const shutdowns = [];
    for (let run = 0; run < lab.RUNS; run++)
      shutdowns.push(...(await shutDownBoth(services, callers, 'ack')));
    scene.print(summarise(shutdowns));
    expect(callers.flatMap(lab.complaintsOf)).toEqual([]);
    // With lists that last an hour, only the starter can tell Ribbon of the instance's return.
    await services[0].start();
    await services[0].reach(callers[0]);
  },
);

test.concurrent(
  'one caller without short caches among fast ones brings the full hold back, and is named with the cure',
  async (context) => {
    const scene = lab.scene(context);
    const starter = await attachStarter('no-short-caches');
    const [stock, fast] = await Promise.all([scene.attached('caller', { starter }), scene.nodeCaller()]);
    // One service for each run, so that the long holds overlap.
    const services: Service[] = [];
    for (let run = 0; run < lab.RUNS; run++) services.push(await startService(scene, [`mixed-${run}`]));
    for (const service of services) await service.reach(stock);

    const named = { source: 'default', holdMs: 36_000, advice: expect.stringContaining('starter') };
    const planned = await until('the plan', async () => entryOf(await services[0].sidecar.plan(), stock));
    expect(planned).toMatchObject(named);
    expect(await services[0].planAsText()).toMatch(new RegExp(`${stock.pod.ip}[^]*starter`));

    const shutdowns = await Promise.all(
      services.map(async (service, run) => {
        await sleep(run * 1000);
        return service.shutDown({ busy: [fast], rare: [stock] });
      }),
    );
    for (const { report, lost, story } of shutdowns) {
      expect(lost.slice(0, 5), story).toEqual([]);
      expect(report.callers[0]).toMatchObject({ address: stock.pod.ip, ...named });
      expect(entryOf(report, fast).source).toBe('ack');
      expect(report.heldMs).toBeGreaterThanOrEqual(36_000);
    }
    scene.print(summarise(shutdowns));
  },
);
