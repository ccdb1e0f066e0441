import type { Socket } from 'node:net';
import { callTo, onlineCallFor, prepareCall } from '../app/calls.ts';
import { signalApp } from '../app/processes.ts';
import { UsageError } from './parse.ts';
import type { App } from '../model/ports.ts';
import { flagOf, type Settings } from './settings.ts';

const NEEDS = {
  offlineBody: 'offlineUrl',
  onlineUrl: 'offlineUrl',
  onlineBody: 'onlineUrl',
  drainBody: 'drainUrl',
  drainSignal: 'drainProcess',
} as const;

export function appOf(settings: Settings, onConnect: (socket: Socket) => void): App {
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
    goOffline: offline && prepareCall('--offline-url', offline, onConnect),
    goOnline: online && prepareCall('--online-url', online, onConnect),
    drain: drains.length === 0 ? undefined : () => Promise.all(drains.map((drain) => drain())),
  };
}
