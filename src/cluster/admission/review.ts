/** An AdmissionReview in, its answer out. No pod is ever denied. */
import type { V1Pod } from '@kubernetes/client-node';
import jsonPatch from 'fast-json-patch';
import * as v from 'valibot';
import { messageOf } from '../../errors.ts';
import { parseJson } from '../../json.ts';
import { isFields, withValue, type Fields } from '../../manifest/values.ts';
import type { Surroundings } from '../../manifest/workload/surroundings.ts';
import type { Log } from '../../model/ports.ts';
import { printable } from '../../text.ts';
import { keyOf, ownerOf } from '../pods.ts';
import { admit, type Admission } from './admit.ts';
import type { Choices } from './annotations.ts';

const API_VERSION = 'admission.k8s.io/v1';
const MAX_WARNING = 500;

const Review = v.object({
  apiVersion: v.literal(API_VERSION),
  request: v.object({
    uid: v.pipe(v.string(), v.maxLength(128)),
    kind: v.object({ kind: v.string() }),
    operation: v.string(),
    namespace: v.optional(v.string(), ''),
    object: v.optional(v.unknown()),
  }),
});

export interface Reviewer {
  readonly defaults: Choices;
  readonly surroundingsOf: (pod: V1Pod) => Promise<Surroundings | undefined>;
  readonly count: (result: Admission['result']) => void;
  readonly log: Log;
}

/** Undefined if the body is no review. */
export async function review(body: string, reviewer: Reviewer): Promise<object | undefined> {
  const parsed = v.safeParse(Review, parseJson(body));
  if (!parsed.success) return undefined;
  const { uid, kind, operation, namespace, object } = parsed.output.request;
  const isNewPod = kind.kind === 'Pod' && operation === 'CREATE' && isFields(object);
  const changes = isNewPod ? await changesTo(object, namespace, reviewer) : {};
  return { apiVersion: API_VERSION, kind: 'AdmissionReview', response: { uid, allowed: true, ...changes } };
}

async function changesTo(sent: Fields, namespace: string, reviewer: Reviewer): Promise<object> {
  const { defaults, surroundingsOf, count, log } = reviewer;
  const warnings = (...texts: readonly string[]): string[] =>
    texts.map((text) => `nacos-prestop: ${printable(text).replace(/\s+/g, ' ').slice(0, MAX_WARNING)}`);
  try {
    // The pod may lack its namespace. Both sides of the patch get it, so that it is no change.
    const pod = withValue(sent, ['metadata', 'namespace'], namespace) as V1Pod;
    const { result, pod: changed, why, notes = [] } = admit(pod, defaults, await surroundingsOf(pod));
    const patch = changed && jsonPatch.compare(pod, JSON.parse(JSON.stringify(changed)) as object);
    const workload = keyOf(ownerOf(pod));
    count(result);
    if (result === 'refused') log.warn({ workload }, `${workload} gets no sidecar: ${why}`);
    else log.debug({ workload, result, notes }, `${workload}: ${result}`);
    // Advice about `inject`'s input is of no use here.
    const advice = notes.filter((note) => !note.includes('to the input'));
    return {
      ...(patch
        ? { patchType: 'JSONPatch', patch: Buffer.from(JSON.stringify(patch)).toString('base64') }
        : {}),
      warnings: result === 'refused' ? warnings(`no sidecar was added: ${why}`) : warnings(...advice),
    };
  } catch (error) {
    count('refused');
    log.error({ error: messageOf(error) }, 'a review failed');
    return { warnings: warnings("no sidecar was added: see the webhook's log") };
  }
}
