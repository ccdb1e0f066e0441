/** The variables that --spring adds to the app. */
import { seconds } from '../../duration.ts';
import { Refusal } from '../errors.ts';
import type { ContainerConfig } from '../workload/container-config.ts';
import { findProperty } from '../workload/properties.ts';
import { SHUTDOWN_SWITCHES, shutdownWaitsOf, WAIT_SHARES } from '../workload/spring.ts';
import type { SidecarSettings } from './sidecar-settings.ts';

type Variables = Record<string, string>;

const EXIT_SHARE = 0.1;

/** Makes the drain time cover the app's waits, and with --spring shares it out among those that are unset. */
export function planDrain(app: ContainerConfig, settings: SidecarSettings, spring: boolean): Variables {
  const unset = <T>(table: Readonly<Record<string, T>>): [string, T][] =>
    spring ? Object.entries(table).filter(([name]) => !findProperty(app.properties, name)) : [];
  const theirs = shutdownWaitsOf(app);
  if (!spring && theirs.totalMs === 0) return {};
  const { drainTime } = settings.parsed();
  const shares = unset(WAIT_SHARES);
  const wantedMs = shares.reduce((sum, [, share]) => sum + Math.round(share * drainTime), 0);
  const exitMs = Math.round(EXIT_SHARE * drainTime);

  const neededMs = theirs.totalMs + wantedMs + exitMs;
  if (neededMs > drainTime) settings.derive('drainTime', { value: `${Math.ceil(neededMs / 1000)}s` });
  const roomMs = settings.parsed().drainTime - theirs.totalMs;
  const scale = Math.min(1, (roomMs - exitMs) / wantedMs);
  const waits = shares.map(
    ([name, share]) => [name, Math.floor(Math.round(share * drainTime * scale) / 1000)] as const,
  );
  if ((theirs.totalMs > 0 && roomMs <= 0) || waits.some(([, wait]) => !(wait >= 1))) {
    const taken = theirs.totalMs > 0 ? `, of which the manifest already sets ${seconds(theirs.totalMs)}` : '';
    throw new Refusal(
      `--drain-time ${seconds(drainTime)} is too short for the app's shutdown waits${taken}: raise it`,
    );
  }
  return Object.fromEntries([
    ...unset(SHUTDOWN_SWITCHES),
    ...waits.map(([name, wait]) => [name, `${wait}s`]),
  ]);
}
