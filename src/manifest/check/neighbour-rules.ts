/** Agents and meshes that take part in a pod's shutdown. */
import type { Path } from '../values.ts';
import type { Workload } from '../workload/workload.ts';
import type { Fault } from './finding.ts';

const AGENT_MARKS = /^(msePilotAutoEnable|sermant-injection)$/;

function markOf(workload: Workload, name: RegExp): { key: string; value: string; path: Path } | undefined {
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

export function* neighbourFaults(workload: Workload, port: number): Generator<Fault> {
  const agent = agentOf(workload);
  if (agent) {
    yield {
      rule: 'second-mechanism',
      path: agent.path,
      cause: `${agent.key} brings an agent that also takes the app offline, and may replace its hook`,
      fix: "keep one of the two: turn off the agent's graceful offline, or run nacos-prestop inject --remove",
    };
  }
  const istio = markOf(workload, /^(sidecar\.istio\.io\/inject|istio\.io\/rev)$/);
  const excluded = markOf(workload, /^traffic\.sidecar\.istio\.io\/excludeInboundPorts$/)?.value.split(',');
  if (istio && istio.value !== 'false' && !excluded?.map(Number).includes(port)) {
    yield {
      rule: 'mesh',
      path: istio.path,
      cause:
        "Istio's proxy stands between the kubelet and the sidecar, so the hook may fail and SIGTERM come at once",
      fix: `add ${port} to the annotation traffic.sidecar.istio.io/excludeInboundPorts`,
    };
  }
}
