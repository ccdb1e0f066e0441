/** Which pods the webhook takes, and which of their containers is the app. */
import type { V1Pod } from '@kubernetes/client-node';
import { Refusal } from '../../manifest/errors.ts';
import { RECORD_PATH } from '../../manifest/plan/record.ts';
import { valueAt, withValue, type Fields } from '../../manifest/values.ts';
import {
  appsOf,
  mayUseNacos,
  usesNacos,
  type ContainerConfig,
} from '../../manifest/workload/container-config.ts';
import { defaultContainerOf } from '../../manifest/workload/pod-template.ts';
import { findSidecar } from '../../manifest/workload/sidecar.ts';
import { NO_SURROUNDINGS, type Surroundings } from '../../manifest/workload/surroundings.ts';
import { asWorkload, type PlacedContainer, type Workload } from '../../manifest/workload/workload.ts';
import { LABEL, ownerOf } from '../pods.ts';
import { choicesIn } from './annotations.ts';

const OFF = /^(disabled?|false|no|off|0)$/i;

/** The pod as the planner takes it. It has its owner's kind, which tells whether there may be replicas. */
export function workloadOf(pod: V1Pod): Workload {
  const owner = ownerOf(pod);
  // A record that was copied without its sidecar describes nothing.
  const value = valueAt(pod, RECORD_PATH) === undefined ? pod : withValue(pod, RECORD_PATH, undefined);
  const workload = asWorkload({ ...owner, kind: 'Pod', value: value as Fields });
  if (typeof workload !== 'object') throw new Refusal('it has no containers');
  return { ...workload, kind: owner.kind };
}

/** Undefined also for a pod that the planner cannot read, such as one with unrendered Helm text. */
export function readableWorkloadOf(pod: V1Pod): Workload | undefined {
  try {
    return workloadOf(pod);
  } catch {
    return undefined;
  }
}

export function sidecarOf(pod: V1Pod): PlacedContainer | undefined {
  const workload = readableWorkloadOf(pod);
  return workload && findSidecar(workload);
}

export function optsOut({ pod: { metadata } }: Workload): boolean {
  const marks = [metadata.labels[LABEL], choicesIn(metadata.annotations).inject];
  return marks.some((mark) => typeof mark === 'string' && OFF.test(mark));
}

/** Why the pod has no use for a sidecar. It goes by the pod alone, so that `status` comes to the same answer. */
export function whyNotNeeded(pod: V1Pod, workload: Workload): string | undefined {
  const { restartPolicy = 'Always', os, nodeSelector } = pod.spec ?? {};
  if (restartPolicy !== 'Always') return 'it runs to completion';
  if (workload.kind === 'Node') return 'it is a static pod';
  if ((os?.name ?? nodeSelector?.['kubernetes.io/os']) === 'windows') return 'it runs on Windows';
  const { inject, container } = choicesIn(workload.pod.metadata.annotations);
  const apps = appsOf(workload, NO_SURROUNDINGS);
  const isWanted = inject !== undefined || container !== undefined || apps.some(usesNacos);
  return isWanted || apps.every(mayUseNacos)
    ? undefined
    : 'it is infrastructure, or has discovery switched off';
}

export function appOf(workload: Workload, surroundings: Surroundings, named?: string): ContainerConfig {
  const apps = appsOf(workload, surroundings);
  const called = (name: unknown): ContainerConfig[] =>
    apps.filter(({ container }) => container.name === name);
  const usual = defaultContainerOf(workload.pod);
  const withSign = apps.filter(usesNacos);
  const guesses = withSign.length > 0 ? [withSign] : [apps, called(usual)];
  const [app] = (named === undefined ? guesses : [called(named)]).find(({ length }) => length === 1) ?? [];
  if (app) return app;
  const names = apps.map(({ container }) => container.name).join(', ');
  throw new Refusal(`pass --container, naming the one that registers in Nacos: ${names}`);
}
