/** Agents that take part in a pod's shutdown. */
import type { Path } from '../values.ts';
import type { Workload } from '../workload/workload.ts';
import type { Fault } from './finding.ts';

const AGENT_MARKS = /^(msePilotAutoEnable|sermant-injection)$/;

export function markOf(
  workload: Workload,
  name: RegExp,
): { key: string; value: string; path: Path } | undefined {
  const { metadata } = workload.pod;
  return (['labels', 'annotations'] as const).flatMap((field) =>
    Object.entries(metadata[field])
      .filter(([key]) => name.test(key))
      .map(([key, value]) => ({
        key,
        value: String(value),
        path: [...workload.specPath.slice(0, -1), 'metadata', field, key],
      })),
  )[0];
}

/** The label that asks for an MSE or Sermant agent, which has a shutdown of its own. */
export function agentOf(workload: Workload): ReturnType<typeof markOf> {
  const mark = markOf(workload, AGENT_MARKS);
  return mark && /^(on|true|enabled)$/i.test(mark.value) ? mark : undefined;
}

export function* agentFaults(workload: Workload): Generator<Fault> {
  const agent = agentOf(workload);
  if (agent) {
    yield {
      rule: 'second-mechanism',
      path: agent.path,
      cause: `${agent.key} brings an agent that also takes the app offline, and may replace its hook`,
      fix: "keep one of the two: turn off the agent's graceful offline, or run nacos-prestop inject --remove",
    };
  }
}
