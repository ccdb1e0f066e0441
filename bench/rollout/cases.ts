import { setTimeout as sleep } from 'node:timers/promises';
import type { V1Pod } from '@kubernetes/client-node';
import { eventually, type Namespace } from '../../lab/kubelet/namespace.ts';

/** How long a bad release runs before somebody rolls it back: long enough for every cache to learn of it. */
const NOTICE_MS = 40_000;

export interface Workload {
  namespace: Namespace;
  /** Also the name of its service in Nacos. */
  name: string;
  kind: Case['kind'];
  /** Those that ran before the case began. */
  pods: V1Pod[];
}

export interface Case {
  id: string;
  label: string;
  kind: 'Deployment' | 'StatefulSet';
  replicas: number;
  properties?: Record<string, string>;
  /** How many pods it stops. */
  stops: number;
  /** Resolves when the pods that are meant to serve afterwards are ready. */
  act(workload: Workload): Promise<unknown>;
}

function release({ namespace, kind, name }: Workload, variable: string): Promise<unknown> {
  return namespace.kubectl(['set', 'env', `${kind}/${name}`, '--containers=app', variable]);
}

function untilReplaced({ namespace, name, pods }: Workload): Promise<unknown> {
  return namespace.readyPods(name, pods.length, pods);
}

async function rollOut(workload: Workload): Promise<unknown> {
  await release(workload, 'RELEASE=2');
  return untilReplaced(workload);
}

async function releaseAndRollBack(workload: Workload): Promise<unknown> {
  const { namespace, name, pods } = workload;
  const isNew = (pod: V1Pod): boolean => pods.every(({ metadata }) => metadata?.uid !== pod.metadata?.uid);
  await release(workload, 'LAB_BROKEN=true');
  await eventually('the bad release to have started', async () => {
    const bad = (await namespace.pods(name)).find(isNew);
    return bad && (await namespace.log(bad, 'app')).includes('@ready');
  });
  await sleep(NOTICE_MS);
  await namespace.kubectl(['rollout', 'undo', `deployment/${name}`]);
  return namespace.readyPods(name, pods.length);
}

/** As `kubectl drain` does, it asks again while the disruption budget refuses. The only node cannot be cordoned. */
async function drain(workload: Workload): Promise<unknown> {
  const { namespace, pods } = workload;
  await Promise.all(
    pods.map((pod) => eventually('the eviction', () => namespace.evict(pod).then(() => true))),
  );
  return untilReplaced(workload);
}

const three = { replicas: 3, stops: 3 };
const two = { kind: 'Deployment', replicas: 2, stops: 2 } as const;

export const CASES: Case[] = [
  { id: 'deployment', label: 'A Deployment of three', kind: 'Deployment', ...three, act: rollOut },
  { id: 'statefulset', label: 'A StatefulSet of three', kind: 'StatefulSet', ...three, act: rollOut },
  {
    id: 'slow',
    label: 'A slow-starting app',
    ...two,
    properties: { 'lab.runner-ms': '15000', 'lab.needs-runner': 'true' },
    act: rollOut,
  },
  { id: 'bad', label: 'A bad release and its rollback', ...two, stops: 1, act: releaseAndRollBack },
  { id: 'drain', label: 'A drain', ...two, act: drain },
];
