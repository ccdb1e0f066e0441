import { setTimeout as sleep } from 'node:timers/promises';
import type { Operator } from '../../lab/clients/operator.ts';
import { APP_PORT, type JavaApp, startApp } from '../../lab/java.ts';
import { startLoad } from '../../lab/load.ts';
import { createPod } from '../../lab/network.ts';
import { call, NO_SHUTDOWN_SLEEP, reach, terminate } from '../../lab/rollout.ts';
import { until } from '../../lab/wait.ts';
import { CLOSE_MS, type Contender, SIDECAR } from '../contenders.ts';
import { sum } from '../statistics.ts';
import type { Caller, Fleet } from './fleets.ts';
import { injectInto } from './injected-pod.ts';

/** Load goes on this long after the app's exit, and after every cache must have expired. */
const TAIL_MS = 3000;

export interface Lab {
  nacos: string;
  operator: Operator;
  callers: Map<Caller, JavaApp>;
}

export interface Cell {
  fleet: Fleet;
  contender: Contender;
  round: number;
}

export type Trial = Awaited<ReturnType<typeof startTrial>>;
export type Result = Awaited<ReturnType<typeof shutDown>>;
type Loads = Awaited<ReturnType<typeof startCallers>>;

export const serviceOf = ({ fleet, contender, round }: Cell) => `${fleet.id}-${contender.id}-r${round}`;

export const survivorName = (provider: string) => `${provider}-survivor`;

/** Starts the instance that will be stopped, in a pod of its own, and waits until it is registered. */
export async function startTrial(lab: Lab, cell: Cell) {
  const { fleet, contender } = cell;
  const service = serviceOf(cell);
  const isDubbo = fleet.provider === 'dubbo';
  // Dubbo also registers under the app's name, which replicas share.
  const name = isDubbo ? survivorName(fleet.provider) : service;
  const pod = createPod();
  // Only the starter can tell a sidecar where Nacos is, and it needs Spring Boot.
  const flags = ['--grace-period', `${contender.graceMs}ms`, ...(isDubbo ? ['--nacos', lab.nacos] : [])];
  const injected = contender.id === SIDECAR ? await injectInto(pod, flags) : undefined;
  const provider = await startApp(fleet.provider, {
    nacos: lab.nacos,
    pod,
    name,
    services: isDubbo ? [service] : undefined,
    env: { ...injected?.env, ...(!contender.springWaits && NO_SHUTDOWN_SLEEP) },
    properties: {
      'lab.close-ms': CLOSE_MS,
      ...(!contender.dubboWaits && { 'dubbo.service.shutdown.wait': 0 }),
    },
  });
  const names = isDubbo ? [name, `providers:lab.Greeter::${service}`] : [name];
  const registrations = names.map((each) => ({ service: each, ip: pod.ip, port: APP_PORT }));
  for (const each of registrations)
    await until(`${each.service} to register`, () => lab.operator.isVisible(each));
  return { ...cell, service, provider, sidecar: injected?.sidecar, registrations };
}

/** A cache cycle begins at the first call, which `delayOf` puts off. */
export function startCallers(
  lab: Lab,
  { fleet, service, provider }: Trial,
  delayOf: (caller: Caller) => number,
) {
  return Promise.all(
    fleet.callers.map(async (caller) => {
      const app = lab.callers.get(caller)!;
      await sleep(delayOf(caller));
      await reach(app, service, provider);
      return { caller, load: startLoad(caller.perSecond, () => call(app, service)) };
    }),
  );
}

async function preStop(
  operator: Operator,
  { contender: { hook }, sidecar, registrations }: Trial,
): Promise<unknown> {
  if (!hook) return sidecar?.prestop();
  await Promise.all(registrations.map((each) => operator[hook.write](each)));
  return sleep(hook.sleepSeconds * 1000);
}

export async function shutDown({ operator }: Lab, trial: Trial, loads: Loads) {
  const { fleet, contender, round, provider, sidecar } = trial;
  const sentBefore = sum(loads.map(({ load }) => load.sent));
  const { answer, hookAt, sigtermAt, exitAt, killed } = await terminate(provider, contender.graceMs, () =>
    preStop(operator, trial),
  );
  const sidecarStopped = sidecar?.child.stop('SIGTERM', contender.graceMs);

  const toldAt = sidecar || contender.hook?.write === 'disable' ? hookAt : sigtermAt;
  const counts = await Promise.all(
    loads.map(async ({ caller, load }) => {
      await sleep(Math.max(0, toldAt + caller.cacheMs - Date.now()) + TAIL_MS);
      return load.stop();
    }),
  );
  await sidecarStopped;

  const failures = counts.flatMap((count) => count.failures);
  const lost = failures.filter(({ at }) => at >= hookAt);
  const lastRequestAt = provider.times('request').at(-1);
  return {
    fleet: fleet.id,
    contender: contender.id,
    round,
    sent: sum(counts.map((count) => count.sent)) - sentBefore,
    lost: lost.length,
    firstLoss: lost[0]?.reason,
    /** Anything but 0 is a fault of the set-up, not of the contender. */
    lostBeforeHook: failures.length - lost.length,
    killed,
    sigtermMs: sigtermAt - hookAt,
    exitMs: exitAt - hookAt,
    lastRequestMs: lastRequestAt === undefined ? undefined : Math.max(0, lastRequestAt - hookAt),
    report: answer,
  };
}
