/** How a pod's stop went, from its last status. */
import type { V1ContainerStateTerminated as Ending, V1Pod } from '@kubernetes/client-node';
import * as v from 'valibot';
import { parseJson } from '../../json.ts';
import { OUTCOMES } from '../../sidecar/report.ts';
import { printable } from '../../text.ts';
import { containerStatusesOf } from '../pods.ts';

export const VERDICTS = [...OUTCOMES, 'killed', 'no-report'] as const;

export interface Verdict {
  readonly outcome: (typeof VERDICTS)[number];
  readonly text: string;
  readonly heldMs?: number;
  /** The address of the caller that held it longest. */
  readonly slowest?: string;
}

const SIGKILL_EXIT = 137;
const SLACK_MS = 10_000;

const Message = v.object({
  outcome: v.picklist(OUTCOMES),
  heldMs: v.pipe(v.number(), v.finite(), v.minValue(0)),
  at: v.string(),
  slowest: v.optional(v.string()),
  summary: v.string(),
});

/** Undefined if the app was not running, and so had no request to lose. */
export function verdictOf(pod: V1Pod, sidecarName: string): Verdict | undefined {
  const statuses = containerStatusesOf(pod);
  const hooked = (pod.spec?.containers ?? [])
    .filter(({ lifecycle }) => lifecycle?.preStop)
    .map(({ name }) => name);
  const apps = (pod.status?.containerStatuses ?? []).filter(
    ({ name }) => name !== sidecarName && (hooked.length === 0 || hooked.includes(name)),
  );
  // The kubelet makes up an ending for a container that never ran.
  const ran = apps.filter(({ state }) => state?.running ?? state?.terminated?.startedAt);
  if (ran.length === 0) return undefined;

  const sidecar = statuses.find(({ name }) => name === sidecarName);
  const graceMs = (pod.spec?.terminationGracePeriodSeconds ?? 0) * 1000;
  const ending = sidecar?.state?.terminated;
  const report = [ending, sidecar?.lastState?.terminated]
    .map((each) => v.safeParse(Message, parseJson(each?.message ?? '')))
    .flatMap((parsed) => (parsed.success ? [parsed.output] : []))
    // An older one is of a stop that the pod survived.
    .find(({ at }) => Date.parse(String(ending?.finishedAt)) - Date.parse(at) <= graceMs + SLACK_MS);
  const told = { heldMs: report?.heldMs, slowest: report?.slowest };
  const story = report ? printable(report.summary) : `no report came: ${whyNoReport(ending)}`;

  const killed = ran.find(({ state }) => state?.terminated?.exitCode === SIGKILL_EXIT);
  if (!killed) return { ...told, outcome: report?.outcome ?? 'no-report', text: story };
  const cause =
    killed.state?.terminated?.reason === 'OOMKilled'
      ? 'for lack of memory: raise its limit'
      : 'before it had drained: see that SIGTERM reaches it, or raise --drain-time';
  return { ...told, outcome: 'killed', text: `container ${killed.name} was killed ${cause}; ${story}` };
}

function whyNoReport(sidecar: Ending | undefined): string {
  if (!sidecar) return 'the pod was deleted by force, or its node was lost';
  if (sidecar.exitCode === 0) return 'the app was not listening, or the sidecar is an earlier release';
  return `the sidecar ended with code ${sidecar.exitCode} (${sidecar.reason})`;
}
