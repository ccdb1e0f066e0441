import type { Container, Handler } from './pod-template.ts';
import { findSidecar } from './sidecar.ts';
import { containersOf, type Workload } from './workload.ts';

const DEFAULT_PERIOD_SECONDS = 10;
const PROBE_FIELDS = ['startupProbe', 'readinessProbe', 'livenessProbe'] as const;

/** The pod's probes as `--probes` takes them. Undefined if a port or a period is not a number yet. */
export function probesOf(workload: Workload): string | undefined {
  const sidecarName = findSidecar(workload)?.name;
  const items = containersOf(workload)
    .filter(({ name }) => name !== sidecarName)
    .flatMap((container) =>
      PROBE_FIELDS.flatMap((field) => {
        const probe = container[field];
        return probe && sendsData(probe, workload) ? [itemFor(probe, container)] : [];
      }),
    );
  return items.includes(undefined) ? undefined : items.join(',') || 'none';
}

/** A `tcpSocket` probe only connects, and an `httpGet` with a host goes elsewhere. */
function sendsData({ exec, grpc, httpGet }: Handler, { pod }: Workload): boolean {
  return Boolean(exec ?? grpc ?? (httpGet && (!httpGet.host || pod.spec.hostNetwork)));
}

function itemFor({ exec, grpc, httpGet, periodSeconds }: Handler, container: Container): string | undefined {
  const period = Number(periodSeconds ?? 0);
  if (!Number.isInteger(period) || period < 0) return undefined;
  const every = `@${period || DEFAULT_PERIOD_SECONDS}s`;
  if (exec) return `exec${every}`;
  const port = portOfProbe(httpGet?.port ?? grpc?.port, container);
  const path = httpGet ? (httpGet.path ?? '') : `/grpc.health.v1.Health/${grpc?.service ?? ''}`;
  return port !== undefined ? `${port}/${encodePath(path.replace(/^\//, ''))}${every}` : undefined;
}

/** A probe may name one of its container's ports. */
export function portOfProbe(written: unknown, { ports }: Container): number | undefined {
  const port = Number(ports.find(({ name }) => name === written)?.containerPort ?? written);
  return port > 0 ? port : undefined;
}

/** Leaves nothing that would end the item, or that the kubelet would expand. */
function encodePath(path: string): string {
  return encodeURI(Buffer.from(path).toString()).replace(/[,;@$]/g, encodeURIComponent);
}
