import { setTimeout as sleep } from 'node:timers/promises';
import { until } from '../lab/wait.ts';
import { startCaller, type Caller } from './caller.ts';
import { startPod, type Deployment, type Pod } from './pod.ts';

export const REPLICAS = 3;
export const WARM_UP_MS = 4000;
/** A caller that still routed to a stopped pod would lose requests in this time. */
const AFTERMATH_MS = 1000;

export interface Running extends Deployment {
  readonly pods: readonly Pod[];
  readonly caller: Caller;
}

export interface Result {
  readonly name: string;
  readonly sent: number;
  readonly lost: number;
  readonly lostAtNewPods: number;
  readonly lostAtOldPods: number;
  readonly hooksMs: readonly number[];
  /** Until the last old app had gone. */
  readonly tookMs: number;
}

/** The old release, warm and under load. */
export async function deploy(deployment: Deployment): Promise<Running> {
  const { operator, service } = deployment;
  const pods = await Promise.all(Array.from({ length: REPLICAS }, () => startPod(deployment, 0)));
  await until('Nacos to show every pod', async () => (await operator.view({ service })).length === REPLICAS);
  return { ...deployment, pods, caller: await startCaller(deployment) };
}

/** As Kubernetes rolls three replicas: when a new pod is Ready, an old one stops and the next new one starts. */
export async function rollOut(running: Running, say: (what: string) => void): Promise<Result> {
  const { pods: oldPods, caller, contender } = running;
  const losses = (pod: Pod) => (caller.lost([pod]) > 0 ? `, LOST ${caller.lost([pod])} requests` : '');
  const startedAt = performance.now();
  const newPods: Pod[] = [];
  const stops: Promise<number>[] = [];
  const ends: Promise<unknown>[] = [];

  async function stop(pod: Pod, name: string): Promise<number> {
    say(`${name} gets its preStop hook`);
    const { hookMs, reason } = await pod.stop();
    say(`${name} stops: ${reason}${losses(pod)}`);
    ends.push(pod.end());
    return hookMs;
  }

  for (const [index, oldPod] of oldPods.entries()) {
    say(`new-${index + 1} starts`);
    const newPod = await startPod(running, WARM_UP_MS);
    newPods.push(newPod);
    say(`new-${index + 1} is Ready${losses(newPod)}`);
    stops.push(stop(oldPod, `old-${index + 1}`));
  }
  const hooksMs = await Promise.all(stops);
  const tookMs = performance.now() - startedAt;

  await sleep(AFTERMATH_MS);
  const sent = await caller.stop();
  await Promise.all(ends);
  return {
    name: contender.name,
    sent,
    lost: caller.lost(),
    lostAtNewPods: caller.lost(newPods),
    lostAtOldPods: caller.lost(oldPods),
    hooksMs,
    tookMs,
  };
}
