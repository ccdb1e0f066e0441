import { hostname, networkInterfaces } from 'node:os';
import { canonicalIp, hostPort, isHostAddress } from '../address.ts';
import {
  DEFAULT_CACHE_MS,
  fittingGracePeriodMs,
  whyTooShort,
  type Schedule,
  type Timing,
} from '../model/grace-period.ts';
import type { Policy } from '../model/ports.ts';
import { UsageError } from './parse.ts';
import type { Settings } from './settings.ts';

export function timingOf({ drainTime, minHold, quiet, callerCache, callerOnly }: Settings): Timing {
  return {
    drainTimeMs: drainTime,
    minHoldMs: minHold,
    quietMs: quiet,
    callerCacheMs: callerCache,
    isCallerOnly: callerOnly === true,
  };
}

/** Throws if `serve` would refuse the timing settings. */
export function scheduleOf(settings: Settings): Schedule {
  const timing = timingOf(settings);
  const gracePeriodMs =
    settings.gracePeriod ??
    (timing.isCallerOnly ? fittingGracePeriodMs(timing, DEFAULT_CACHE_MS) : undefined);
  if (gracePeriodMs === undefined) {
    throw new UsageError(
      "--grace-period is required: give the pod's terminationGracePeriodSeconds, such as 90s",
    );
  }
  const schedule = { ...timing, gracePeriodMs };
  const why = whyTooShort(schedule);
  if (why !== undefined) throw new UsageError(why);
  return schedule;
}

/** Checks the settings that depend on each other. */
export function policyOf(settings: Settings, interfaces: readonly string[] = interfaceAddresses()): Policy {
  const { hostIp = [], appPort = [], ip = interfaces } = settings;
  const schedule = scheduleOf(settings);
  const isShared = hostIp.length === 0 || hostIp.some((address) => ip.includes(address));
  // `status.podIPs` names the first interface only, and an app may register the address of another.
  const ownsInterfaces =
    !isShared &&
    ip.some((each) => interfaces.includes(each)) &&
    !hostIp.some((each) => interfaces.includes(each));
  const addresses = ownsInterfaces ? [...new Set([...ip, ...interfaces])] : ip;

  if (!schedule.isCallerOnly && addresses.length === 0) {
    throw new UsageError(
      '--ip is required where no interface has an address: give the one that the app registers',
    );
  }
  if (!schedule.isCallerOnly && isShared && appPort.length === 0) {
    throw new UsageError(
      "--app-port is required, since other apps may share this address: give the app's ports, " +
        "or a --host-ip that differs from the pod's address",
    );
  }
  const portless = settings.registersAs?.find(
    ({ host, port }) => port === undefined && hostIp.includes(host),
  );
  if (portless && !isShared) {
    throw new UsageError(
      `--registers-as ${portless.host} would cover every app on that host: add the published port, as in ${hostPort(portless.host, 18_080)}`,
    );
  }
  return {
    ...schedule,
    podName: hostname(),
    replacementWaitMs: settings.replacementWait,
    services: settings.service ?? [],
    publishedPorts: settings.registersAs?.flatMap(({ port }) => port ?? []) ?? [],
    appPorts: appPort,
    addresses,
    isShared,
  };
}

function interfaceAddresses(): string[] {
  return Object.values(networkInterfaces())
    .flatMap((addresses) => addresses ?? [])
    .filter(({ internal }) => !internal)
    .flatMap(({ address }) => canonicalIp(address) ?? [])
    .filter(isHostAddress);
}
