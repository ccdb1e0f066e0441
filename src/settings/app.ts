import type { Socket } from 'node:net';
import { hostPort, POD_HOST, portOf } from '../address.ts';
import { callTo, onlineCallFor, prepareCall } from '../app/calls.ts';
import { prepareProbe } from '../app/probe.ts';
import { signalApp } from '../app/processes.ts';
import type { App, Policy, Probing } from '../model/ports.ts';
import { UsageError } from './parse.ts';
import { flagOf, type Settings } from './settings.ts';

const NEEDS = {
  offlineBody: 'offlineUrl',
  onlineUrl: 'offlineUrl',
  onlineBody: 'onlineUrl',
  drainBody: 'drainUrl',
  drainSignal: 'drainProcess',
} as const;

export function appOf(
  settings: Settings,
  policy: Policy,
  report: App['report'],
  onConnect: (socket: Socket) => void,
): App {
  for (const name of Object.keys(NEEDS) as (keyof typeof NEEDS)[]) {
    if (settings[name] !== undefined && settings[NEEDS[name]] === undefined) {
      throw new UsageError(`${flagOf(name)} needs ${flagOf(NEEDS[name])}: set that too`);
    }
  }
  const { offlineUrl, onlineUrl, drainUrl, drainProcess, drainSignal = 'SIGTERM' } = settings;
  const offline = offlineUrl && callTo(offlineUrl, settings.offlineBody);
  const online = onlineUrl ? callTo(onlineUrl, settings.onlineBody) : offline && onlineCallFor(offline);
  const drains = [
    drainUrl &&
      prepareCall('--drain-url', { method: 'POST', url: drainUrl, body: settings.drainBody }, onConnect),
    drainProcess === undefined ? undefined : () => signalApp(drainProcess, drainSignal),
  ].filter((drain) => drain !== undefined);
  return {
    report,
    probe: probingOf(settings, policy, onConnect),
    goOffline: offline && prepareCall('--offline-url', offline, onConnect),
    goOnline: online && prepareCall('--online-url', online, onConnect),
    drain: drains.length === 0 ? undefined : () => Promise.all(drains.map((drain) => drain())),
  };
}

function probingOf(
  settings: Settings,
  { addresses }: Policy,
  onConnect: (socket: Socket) => void,
): Probing | undefined {
  const { readinessUrl, readinessHeaders: headers = {}, readinessTimeout: timeoutMs } = settings;
  if (readinessUrl === undefined || readinessUrl === 'none') return undefined;
  const url = new URL(readinessUrl);
  const port = portOf(url);
  if (url.hostname === POD_HOST) url.host = hostPort(addresses[0] ?? '127.0.0.1', port);
  return {
    port,
    periodMs: settings.readinessPeriod,
    failures: settings.readinessFailures,
    successes: settings.readinessSuccesses,
    run: prepareProbe({ url, headers, timeoutMs, onConnect }),
  };
}
