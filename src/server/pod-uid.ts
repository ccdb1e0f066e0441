import { readProc } from './proc.ts';

/**
 * The API server's proxy drops the Authorization header, and `status` cannot read a pod's token. So /plan also
 * takes the pod's uid, which is known to those who may read the pod. It opens no route that changes anything.
 */
export const POD_UID_HEADER = 'x-pod-uid';

/** Undefined outside Kubernetes. */
export function ownPodUid(): string | undefined {
  return podUidIn(readProc('self/mountinfo'));
}

/** The kubelet mounts these two files from a folder that is named after the pod. */
export function podUidIn(mountinfo: string): string | undefined {
  return /\/([\da-f-]{36})\/(?:etc-hosts \/etc\/hosts|containers\/\S+ \/dev\/termination-log) /.exec(
    mountinfo,
  )?.[1];
}
