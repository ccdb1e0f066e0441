import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { send } from '../../lab/http.ts';
import { APP_PORT } from '../../lab/java.ts';
import { startLoad } from '../../lab/load.ts';
import { configure, createPod } from '../../lab/network.ts';
import { call } from '../../lab/rollout.ts';
import { until } from '../../lab/wait.ts';
import { buildStarter } from './build.ts';
import * as lab from './scene.ts';
import { entryOf, startService, summarise, type Service } from './service.ts';
import { shortCaches } from './variables.ts';

const { CACHE_ON, LONG_TTL, SLOW_RIBBON } = lab;
const { env, ownCache } = await shortCaches();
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
  'callers with the variables alone are held for what they declare, through a replaced pod and a scraper',
  async (context) => {
    const scene = lab.scene(context);
    const scraper = lab.extraAddress();
    const services = await Promise.all(
      ['declared-a', 'declared-b'].map((name) => startService(scene, [name], '--ignore-peers', scraper)),
    );
    for (const { pod } of services) {
      const scraping = startLoad(4, () =>
        send(`http://${pod.ip}:${APP_PORT}/metrics`, { localAddress: scraper }),
      );
      context.onTestFinished(() => scraping.stop().then(() => {}));
    }

    await lab.publishConfig('declared-ribbon', [SLOW_RIBBON, `declared-a.${SLOW_RIBBON}`]);
    await lab.publishConfig('declared-caller', [CACHE_ON, LONG_TTL]);
    const start = async (app: string, properties = {}) => {
      const caller = await scene.app(app, { name: `declared-${app}`, env, properties });
      const sidecar = await scene.sidecar(caller.pod, '--caller-only', '--own-cache', ownCache);
      for (const service of services) await service.reach(caller);
      return { ...caller, sidecar };
    };
    const configured = [
      await start('ribbon', lab.loadConfig.bootstrap()),
      await start('caller', lab.loadConfig.import('declared-caller')),
    ];
    for (const { child } of configured) expect(child.output).toContain(lab.CONFIG_MARK);
    let gateway = await start('gateway');

    const shutdowns = [];
    for (let run = 0; run < lab.RUNS; run++) {
      const replaced = gateway;
      await Promise.all(services.map((service) => service.start()));
      for (const service of services) await service.reach(replaced);
      const calling = services.map(({ name }) => startLoad(5, () => call(replaced, name)));
      gateway = await start('gateway');
      // A sidecar notices a kept-alive caller, and asks it, within some five seconds.
      await until('eight seconds of calls', () => calling.every((load) => load.sent >= 40));
      for (const load of calling) expect((await load.stop()).lost).toBe(0);
      await Promise.all([replaced.child.stop('SIGKILL'), replaced.sidecar.child.stop('SIGKILL')]);
      configure(replaced.pod, ['link set eth0 down']);
      shutdowns.push(...(await shutDownBoth(services, [...configured, gateway], 'declared')));
    }
    scene.print(summarise(shutdowns));
  },
);

test.concurrent(
  'callers with the starter or the Node library are released by their acknowledgements',
  async (context) => {
    const scene = lab.scene(context);
    const services = await Promise.all(['acked-a', 'acked-b'].map((name) => startService(scene, [name])));
    await lab.publishConfig('acked', [SLOW_RIBBON, `acked-a.${SLOW_RIBBON}`, CACHE_ON, LONG_TTL]);
    // A 1.x client reports its host name's address. That is the pod's in Kubernetes, and loopback here.
    const pod = createPod();
    const ownAddress = { 'com.alibaba.nacos.client.naming.local.ip': pod.ip };
    const configured = { name: 'acked', jars, properties: lab.loadConfig.bootstrap() };
    // One at a time: a starved Nacos client gives up on its configuration.
    const callers = [
      await scene.app('ribbon', configured),
      await scene.app('caller-boot2', configured),
      await scene.app('ribbon', { jars, nacosClient: '1.4.6', pod, properties: ownAddress }),
      { ...(await scene.app('caller', { jars })), isPlain: true },
      await scene.app('gateway', { jars }),
      await scene.app('caller-boot4', { jars }),
      await scene.nodeCaller(),
    ];
    for (const { child } of callers.slice(0, 2)) expect(child.output).toContain(lab.CONFIG_MARK);

    const shutdowns = [];
    for (let run = 0; run < lab.RUNS; run++)
      shutdowns.push(...(await shutDownBoth(services, callers, 'ack')));
    scene.print(summarise(shutdowns));
    // With lists that last an hour, only the starter can tell Ribbon of the instance's return.
    await services[0].start();
    await services[0].reach(callers[0]);
  },
);

test.concurrent(
  'one stock caller among fast ones brings the full hold back, and is named with the cure',
  async (context) => {
    const scene = lab.scene(context);
    const [stock, fast] = await Promise.all([scene.app('caller', {}), scene.nodeCaller()]);
    // One service for each run, so that the long holds overlap.
    const services: Service[] = [];
    for (let run = 0; run < lab.RUNS; run++) services.push(await startService(scene, [`mixed-${run}`]));
    for (const service of services) await service.reach(stock);

    const named = { source: 'default', holdMs: 36_000, advice: expect.stringContaining('--short-caches') };
    const planned = await until('the plan', async () => entryOf(await services[0].sidecar.plan(), stock));
    expect(planned).toMatchObject(named);
    expect(await services[0].planAsText()).toMatch(new RegExp(`${stock.pod.ip}[^]*--short-caches`));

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
