/** Istio rewrites httpGet hooks and probes, so that they no longer come from the kubelet's address. */
import { inRanges } from '../../address.ts';
import type { Surroundings } from '../workload/surroundings.ts';
import type { Workload } from '../workload/workload.ts';
import { markOf } from './agent-rule.ts';
import { hookPathOf, type Fault, type Subject } from './finding.ts';
import type { WrittenSettings } from './written-settings.ts';

const AMBIENT_KUBELET = '169.254.7.127';
const USE_EXEC = 'run nacos-prestop inject --image IMAGE --hook exec';

export function* meshFaults(
  app: Subject,
  settings: WrittenSettings,
  surroundings: Surroundings,
): Generator<Fault> {
  const { workload, container } = app;
  // Istio leaves out pods on the node's network.
  if (!container.lifecycle?.preStop?.httpGet || workload.pod.spec.hostNetwork) return;
  const { listen, trust = [] } = settings.values;
  const mode = meshOf(workload, surroundings);
  const fault = (cause: string, fix: string): Fault => ({ rule: 'mesh', path: hookPathOf(app), cause, fix });
  if (mode === 'ambient' && !settings.has('token') && !inRanges(AMBIENT_KUBELET, trust)) {
    yield fault(
      `under Istio's ambient mode the kubelet calls from ${AMBIENT_KUBELET}, which the sidecar refuses, so the pod will not start`,
      `${USE_EXEC}, or add that address to ${settings.nameOf('trust')}`,
    );
  }
  const excluded = markOf(workload, /^traffic\.sidecar\.istio\.io\/excludeInboundPorts$/)?.value.split(',');
  const isRewritten = markOf(workload, /^sidecar\.istio\.io\/rewriteAppHTTPProbers$/)?.value !== 'false';
  if (mode === 'proxy' && (isRewritten || !excluded?.map(Number).includes(listen.port))) {
    yield fault(
      'Istio sends the httpGet hook and the startup probe through its proxy, which the sidecar refuses or which is not up yet',
      `${USE_EXEC}, or set the pod annotations sidecar.istio.io/rewriteAppHTTPProbers: "false" and traffic.sidecar.istio.io/excludeInboundPorts: "${listen.port}"`,
    );
  }
}

function meshOf(workload: Workload, surroundings: Surroundings): 'proxy' | 'ambient' | undefined {
  const ofNamespace = surroundings.namespaceLabelsOf(workload);
  const labels = { ...ofNamespace, ...workload.pod.metadata.labels };
  const asked = markOf(workload, /^sidecar\.istio\.io\/inject$/)?.value;
  const byDefault = ofNamespace['istio-injection'] === 'enabled' || 'istio.io/rev' in labels;
  if (ofNamespace['istio-injection'] !== 'disabled' && (asked === undefined ? byDefault : asked !== 'false'))
    return 'proxy';
  return labels['istio.io/dataplane-mode'] === 'ambient' ? 'ambient' : undefined;
}
