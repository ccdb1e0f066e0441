/** Whether a running pod has the sidecar, and if not, why. */
import type { V1Pod } from '@kubernetes/client-node';
import { admit, type Admission } from './admission/admit.ts';
import type { Choices } from './admission/annotations.ts';
import { LABEL, ownerOf } from './pods.ts';

export interface Protection {
  readonly result: Exclude<Admission['result'], 'injected'> | 'missed' | 'not-labelled';
  /** With the fix. */
  readonly why?: string;
}

export function protectionOf(pod: V1Pod, isLabelled: boolean, defaults: Choices = {}): Protection {
  const { result, why } = admit(pod, defaults);
  if (result !== 'injected' && (result !== 'refused' || isLabelled)) return { result, why };
  const { namespace, kind, name } = ownerOf(pod);
  if (!isLabelled) {
    const fix = `kubectl label namespace ${namespace} ${LABEL}=enabled`;
    return { result: 'not-labelled', why: `its namespace has no label: run \`${fix}\`, then restart it` };
  }
  const fix = ['Deployment', 'StatefulSet', 'DaemonSet'].includes(kind)
    ? `run \`kubectl -n ${namespace} rollout restart ${kind.toLowerCase()}/${name}\``
    : 'replace its pods';
  return { result: 'missed', why: `it started before the label, or while the webhook was down: ${fix}` };
}
