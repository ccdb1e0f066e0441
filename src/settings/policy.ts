import { networkInterfaces } from 'node:os';
import { canonicalIp, isHostAddress } from '../address.ts';
import { seconds } from '../duration.ts';
import { UsageError } from './parse.ts';
import { leastBudgetMs } from '../shutdown/holds.ts';
import type { Policy } from '../model/ports.ts';
import type { Settings } from './settings.ts';

/** Checks the settings that depend on each other. */
export function policyOf(settings: Settings): Policy {
  const { hostIp = [], appPort = [], drainTime, minHold, quiet, callerCache } = settings;
  const isCallerOnly = settings.callerOnly === true;
  const addresses = settings.ip ?? interfaceAddresses();
  const isShared = hostIp.length === 0 || hostIp.some((address) => addresses.includes(address));
  const leastMs = isCallerOnly ? minHold : leastBudgetMs(callerCache, minHold);
  const gracePeriodMs =
    settings.gracePeriod ?? (isCallerOnly ? drainTime + leastBudgetMs(undefined) : undefined);

  if (gracePeriodMs === undefined) {
    throw new UsageError(
      "--grace-period is required: give the pod's terminationGracePeriodSeconds, such as 90s",
    );
  }
  if (gracePeriodMs - drainTime < leastMs) {
    throw new UsageError(
      `--grace-period ${seconds(gracePeriodMs)} cannot hold callers for ${seconds(leastMs)} and keep --drain-time ` +
        `${seconds(drainTime)}: raise it, and terminationGracePeriodSeconds, to ${seconds(drainTime + leastMs)} or more`,
    );
  }
  if (!isCallerOnly && addresses.length === 0) {
    throw new UsageError(
      '--ip is required where no interface has an address: give the one that the app registers',
    );
  }
  if (!isCallerOnly && isShared && appPort.length === 0) {
    throw new UsageError(
      "--app-port is required, since other apps may share this address: give the app's ports, " +
        "or a --host-ip that differs from the pod's address",
    );
  }
  return {
    gracePeriodMs,
    drainTimeMs: drainTime,
    minHoldMs: minHold,
    quietMs: quiet,
    callerCacheMs: callerCache,
    isCallerOnly,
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
