import { truncateSync, writeFileSync } from 'node:fs';
import { summarize, type Report } from '../sidecar/report.ts';

const KUBELETS_FILE = '/dev/termination-log';
/** The kubelet keeps 12 KiB for all of a pod's containers together. */
const MAX_SUMMARY = 600;

/** Leaves the verdict in the pod's status, which outlives the log. src/cluster/verdicts reads it. */
export function leaveTerminationMessage(report: Report, now: number, file = KUBELETS_FILE): void {
  const { outcome, heldMs, callers } = report;
  const message = {
    summary: summarize(report).slice(0, MAX_SUMMARY),
    outcome,
    heldMs,
    slowest: callers[0]?.holdMs ? callers[0].address : undefined,
    at: new Date(now).toISOString(),
  };
  try {
    // Fails outside Kubernetes, where there is no such file and none should be made.
    truncateSync(file);
    writeFileSync(file, JSON.stringify(message));
  } catch {
    // The log has the report too.
  }
}
