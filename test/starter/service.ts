import { median } from '../../bench/statistics.ts';
import { startLoad } from '../../lab/load.ts';
import { call, reach } from '../../lab/rollout.ts';
import { runCommand } from '../../lab/sidecar.ts';
import { until } from '../../lab/wait.ts';
import type { Scene } from './scene.ts';

const BUSY_PER_SECOND = 20;
/** Enough for any balancer to come round to a stale instance. */
const RARE_BURST = 10;

export type Service = Awaited<ReturnType<typeof startService>>;

/**
 * A service of two instances. One has a sidecar, and can be stopped and started again any number of times.
 * That one also registers under any further names.
 */
export async function startService(scene: Scene, names: string[], ...flags: string[]) {
  const [name] = names;
  let [provider] = await Promise.all([scene.provider(names), scene.provider([name])]);
  const { pod } = provider;
  const sidecar = await scene.sidecar(pod, '--service', names.join(), '--log-level', 'debug', ...flags);

  // A subscriber that times Nacos's pushes. It reports the pod's own address, so it is not a caller.
  const pushes: { at: number; ips: string[] }[] = [];
  const witness = await scene.connect({ clientIp: pod.ip });
  await witness.subscribe({ service: name }, (hosts) =>
    pushes.push({ at: Date.now(), ips: hosts.map(({ ip }) => ip) }),
  );

  // The callers' /plain route uses RestTemplate where /call uses Feign.
  const targetOf = (caller) => (caller.isPlain ? `../plain/${name}` : name);
  const reachFrom = (caller) => reach(caller, targetOf(caller), provider);

  /**
   * A rare caller is at its worst here: it has just filled its cache, is silent through the hold,
   * and calls again once the app has gone.
   */
  async function shutDown({ busy, rare }) {
    await start();
    await Promise.all([...busy, ...rare].map(reachFrom));
    let sent = 0;
    const lost: string[] = [];
    const request = async (caller) => {
      const sentAt = Date.now();
      sent++;
      await call(caller, targetOf(caller)).catch(({ message }) =>
        lost.push(`${caller.pod.ip}, from ${sentAt - hookAt} to ${Date.now() - hookAt} ms: ${message}`),
      );
    };

    const logFrom = sidecar.child.lines.length;
    const hookAt = Date.now();
    const loads = busy.map((caller) => startLoad(BUSY_PER_SECOND, () => request(caller)));
    const report = await sidecar.prestop();
    await provider.child.stop();
    const burst = (caller) => Array.from({ length: RARE_BURST }, () => request(caller));
    await Promise.all([...busy, ...rare].flatMap(burst));
    await Promise.all(loads.map((load) => load.stop()));

    const acks = sidecar.child.lines.slice(logFrom).filter((line) => line.includes('"event":"ack"'));
    const pushedAt = pushes.find(({ at, ips }) => at > hookAt && !ips.includes(pod.ip))?.at ?? NaN;
    return {
      report,
      story: JSON.stringify({ hookAt, pushes: pushes.slice(-5), report }),
      sent,
      lost,
      ackDelaysMs: acks.map((line) => new Date(JSON.parse(line).time).getTime() - pushedAt),
    };
  }

  async function start() {
    if (provider.child.running) return;
    await until('the sidecar to restore the address', async () => (await sidecar.state()) === 'serving');
    provider = await scene.provider(names, pod);
  }

  const planAsText = async () => (await runCommand('plan', { listen: `${pod.ip}:18848` })).output;
  return { name, pod, sidecar, start, shutDown, planAsText, reach: reachFrom };
}

/** The report's entry for a caller. */
export function entryOf(report, caller) {
  return report.callers.find(({ address }) => address === caller.pod.ip);
}

export function summarise(shutdowns: Awaited<ReturnType<Service['shutDown']>>[]) {
  const spread = (name: string, values: number[]) => ({
    [`${name}Median`]: median(values),
    [`${name}Max`]: Math.max(...values),
  });
  const delays = shutdowns.flatMap(({ ackDelaysMs }) => ackDelaysMs);
  return {
    shutdowns: shutdowns.length,
    sent: shutdowns.reduce((sum, { sent }) => sum + sent, 0),
    lost: shutdowns.flatMap(({ lost }) => lost).length,
    ...spread(
      'confirmedMs',
      shutdowns.map(({ report }) => report.phases.withdrawMs),
    ),
    ...spread(
      'releasedMs',
      shutdowns.map(({ report }) => report.heldMs),
    ),
    ...(delays.length > 0 && {
      acks: delays.length,
      acksOver100Ms: delays.filter((ms) => ms > 100).length,
      ...spread('pushToAckMs', delays),
    }),
  };
}
