/** The variables that --spring and --short-caches add to the app. */
import { seconds } from '../../duration.ts';
import type { ContainerConfig } from '../workload/container-config.ts';
import { CACHE_BEANS, hasCacheBeans } from '../workload/cache-beans.ts';
import { Refusal } from '../errors.ts';
import type { PodTemplate } from '../workload/pod-template.ts';
import { findProperty } from '../workload/properties.ts';
import {
  cachePropertiesOf,
  otherMentionOfCaches,
  SHORT_CACHE_MS,
  SHORT_CACHES,
  SHUTDOWN_SWITCHES,
  shutdownWaitsOf,
  WAIT_SHARES,
} from '../workload/spring.ts';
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

/** A declaration that is too short loses requests, so any doubt means none. */
export function planShortCaches(
  pod: PodTemplate,
  app: ContainerConfig,
  settings: SidecarSettings,
  note: (text: string) => void,
): { variables: Variables; addsBeans: boolean } {
  const addsBeans = !hasCacheBeans(pod, app.container);
  const theirs = cachePropertiesOf(app);
  const isOurs = ({ name, origin, literal }: (typeof theirs)[number]): boolean =>
    origin === 'variable' &&
    Object.entries(SHORT_CACHES).some((ours) => ours[0] === name && ours[1] === literal);
  const ownSources = addsBeans ? findProperty(app.properties, CACHE_BEANS.variable.name) : undefined;
  const other =
    (theirs.find((property) => !isOurs(property)) ?? ownSources)?.name ?? otherMentionOfCaches(app);
  if (other) {
    note(
      `caches left alone and not declared, since the manifest has a setting of its own in ${other}: remove that, or pass --own-cache`,
    );
    return { variables: {}, addsBeans: false };
  }
  const hidden = app.properties.find(
    ({ key, literal }) => literal === undefined && /(opts|options|args|arguments|applicationjson)$/.test(key),
  );
  const unseen = app.environment.unseen[0] ?? hidden?.name;
  if (unseen === undefined) {
    settings.derive('ownCache', { value: seconds(SHORT_CACHE_MS) });
  } else if (!settings.has('ownCache')) {
    note(
      `caches shortened but not declared, since ${unseen} may override them: add its source to the input, or pass --own-cache ${seconds(SHORT_CACHE_MS)}`,
    );
  }
  const unset = Object.entries(SHORT_CACHES).filter(([name]) => !findProperty(theirs, name));
  return { variables: Object.fromEntries(unset), addsBeans };
}
