/** The Events that the webhook writes on workloads, and that `status` reads. */
import { createHash } from 'node:crypto';
import type { CoreV1Event, KubernetesObject, V1ObjectReference, V1Pod } from '@kubernetes/client-node';
import * as v from 'valibot';
import { groupBy } from '../../collections.ts';
import { parseJson } from '../../json.ts';
import { allowing, pathOf, type Api } from '../api.ts';
import { controllerOf, keyOf, ownerOf, type Owner } from '../pods.ts';
import type { Protection } from '../protection.ts';
import { VERDICTS, type Verdict } from './verdict.ts';

const COMPONENT = 'nacos-prestop';
const MANAGED_BY = 'app.kubernetes.io/managed-by';
const VERDICT = 'nacos-prestop/verdict';
const MAX_MESSAGE = 1_000;
const HOUR_MS = 3_600_000;
const KEPT_MS = 24 * HOUR_MS;
const KEPT_PER_WORKLOAD = 10;
/** The API server drops an Event an hour after its last change. */
export const KEEP_EVERY_MS = HOUR_MS / 3;

const REASONS: Record<Verdict['outcome'], string> = {
  clean: 'ShutdownClean',
  emptied: 'ShutdownEmptied',
  deadline: 'ShutdownDeadline',
  unconfirmed: 'ShutdownUnconfirmed',
  killed: 'AppKilled',
  'no-report': 'NoShutdownReport',
};

/** The annotation on a verdict's Event. */
const Stored = v.object({
  v: v.literal(1),
  outcome: v.picklist(VERDICTS),
  heldMs: v.optional(v.number()),
});

export interface PastVerdict extends Omit<v.InferOutput<typeof Stored>, 'v'> {
  readonly owner: Owner;
  readonly event: string;
  readonly at: string;
  readonly message: string;
}

export interface Notice {
  /** Notices with the same id are one Event, whichever replica writes first. */
  readonly id: string;
  readonly type: 'Normal' | 'Warning';
  readonly reason: string;
  readonly message: string;
  readonly annotations?: Record<string, string>;
}

export function verdictNotice(pod: V1Pod, verdict: Verdict, slowest: Owner | undefined): Notice {
  const { outcome, heldMs, text } = verdict;
  const caller = slowest ? `; ${verdict.slowest} is ${keyOf(slowest)}` : '';
  return {
    id: `${pod.metadata?.uid}`,
    type: outcome === 'clean' ? 'Normal' : 'Warning',
    reason: REASONS[outcome],
    message: `Pod ${pod.metadata?.name}: ${text}${caller}`,
    annotations: { [VERDICT]: JSON.stringify({ v: 1, outcome, heldMs }) },
  };
}

/** One an hour for all the pods of a ReplicaSet. */
export function unprotectedNotice(pod: V1Pod, { result, why }: Protection, now: number): Notice {
  return {
    id: `${(controllerOf(pod) ?? pod.metadata)?.uid} ${result} ${Math.floor(now / HOUR_MS)}`,
    type: 'Warning',
    reason: 'Unprotected',
    message: `Pod ${pod.metadata?.name} has no nacos-prestop sidecar: ${why}`,
  };
}

export async function post(
  api: Api,
  pod: V1Pod,
  { id, annotations, ...notice }: Notice,
  now: number,
): Promise<void> {
  const { namespace, name } = ownerOf(pod);
  const hash = createHash('sha256').update(id).digest('hex').slice(0, 16);
  const at = new Date(now).toISOString();
  const body = {
    metadata: { name: `${name.slice(0, 200)}.${hash}`, labels: { [MANAGED_BY]: COMPONENT }, annotations },
    involvedObject: await referenceToOwner(api, pod),
    ...notice,
    message: notice.message.slice(0, MAX_MESSAGE),
    source: { component: COMPONENT },
    reportingComponent: COMPONENT,
    firstTimestamp: at,
    lastTimestamp: at,
    count: 1,
  };
  await api.json(pathOf('events', namespace), { method: 'POST', body }).catch(allowing(409));
}

/** `kubectl describe` finds an object's Events by its uid. */
async function referenceToOwner(api: Api, pod: V1Pod): Promise<V1ObjectReference> {
  const owner = ownerOf(pod);
  let reference = controllerOf(pod);
  if (!reference) return { ...owner, apiVersion: 'v1', uid: pod.metadata?.uid };
  if (reference.kind !== owner.kind) {
    const path = pathOf(`replicasets/${encodeURIComponent(reference.name)}`, owner.namespace, 'apis/apps/v1');
    reference = controllerOf((await api.json<KubernetesObject>(path).catch(allowing(403, 404))) ?? {});
  }
  return { ...owner, apiVersion: reference?.apiVersion, uid: reference?.uid };
}

/** Newest first. */
export async function pastVerdicts(api: Api, namespace?: string): Promise<PastVerdict[]> {
  const verdicts: PastVerdict[] = [];
  const take = ({ metadata, involvedObject, lastTimestamp, message = '' }: CoreV1Event): void => {
    const stored = v.safeParse(Stored, parseJson(metadata.annotations?.[VERDICT] ?? ''));
    if (!stored.success) return;
    const { v: _, ...verdict } = stored.output;
    const { kind = '', name = '' } = involvedObject;
    const owner = { namespace: metadata.namespace ?? '', kind, name };
    verdicts.push({ ...verdict, owner, event: metadata.name ?? '', at: String(lastTimestamp), message });
  };
  await api.each(pathOf('events', namespace), take, { labelSelector: `${MANAGED_BY}=${COMPONENT}` });
  return verdicts.sort((one, other) => other.at.localeCompare(one.at));
}

/** Touches each workload's latest verdicts, bad ones first, so that last night's rollout is still there in the morning. */
export async function keepVerdicts(api: Api, now: number): Promise<void> {
  const recent = (await pastVerdicts(api)).filter(({ at }) => now - Date.parse(at) < KEPT_MS);
  recent.sort((one, other) => Number(one.outcome === 'clean') - Number(other.outcome === 'clean'));
  // Replicas write the same value, so only the first write changes anything.
  const body = { metadata: { annotations: { 'nacos-prestop/kept': `${Math.floor(now / KEEP_EVERY_MS)}` } } };
  for (const verdicts of groupBy(recent, ({ owner }) => keyOf(owner)).values()) {
    for (const { owner, event } of verdicts.slice(0, KEPT_PER_WORKLOAD)) {
      const path = pathOf(`events/${encodeURIComponent(event)}`, owner.namespace);
      await api.json(path, { method: 'PATCH', body }).catch(allowing(404));
    }
  }
}
