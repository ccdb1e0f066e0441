import { hostPort, POD_HOST } from '../../address.ts';
import type { SettingName } from '../../settings/settings.ts';
import type { Container, Handler } from './pod-template.ts';
import { portOfProbe } from './probes.ts';

/** The app's readiness probe as the sidecar's settings. Empty for an `exec` or `grpc` probe, which it cannot run. */
export function readinessSettingsOf(container: Container): Partial<Record<SettingName, string>> {
  const probe = container.readinessProbe;
  const url = probe && urlOf(probe, container);
  if (!probe || !url) return {};
  const headers = new Map<string, string>();
  for (const { name, value } of probe.httpGet?.httpHeaders ?? []) {
    const earlier = headers.get(name.toLowerCase());
    headers.set(name.toLowerCase(), earlier === undefined ? value : `${earlier}, ${value}`);
  }
  // Kubernetes takes 0 for unset, and the sidecar has the same defaults.
  const given = (value: string | null | undefined, unit = ''): string | undefined =>
    /^[1-9]\d*$/.test(value ?? '') ? `${value}${unit}` : undefined;
  return {
    readinessUrl: url,
    readinessHeaders: headers.size > 0 ? JSON.stringify(Object.fromEntries(headers)) : undefined,
    readinessPeriod: given(probe.periodSeconds, 's'),
    readinessTimeout: given(probe.timeoutSeconds, 's'),
    readinessFailures: given(probe.failureThreshold),
    readinessSuccesses: given(probe.successThreshold),
  };
}

function urlOf({ httpGet, tcpSocket }: Handler, container: Container): string | undefined {
  const target = httpGet ?? tcpSocket;
  const port = portOfProbe(target?.port, container);
  if (!target || port === undefined) return undefined;
  const scheme = httpGet ? (httpGet.scheme?.toLowerCase() ?? '') || 'http' : 'tcp';
  const path = httpGet ? (httpGet.path ?? '').replace(/^\/?/, '/') : '';
  return URL.parse(`${scheme}://${hostPort(target.host || POD_HOST, port)}${path}`)?.href;
}
