/** Spring's shutdown waits and instance caches, as far as a manifest shows them. */
import parseDuration from 'parse-duration';
import type { ContainerConfig } from './container-config.ts';
import { findProperty, keyOf, type Property } from './properties.ts';

export const SHUTDOWN_SWITCHES: Readonly<Record<string, string>> = {
  SERVER_SHUTDOWN: 'graceful',
  SPRING_TASK_EXECUTION_SHUTDOWN_AWAITTERMINATION: 'true',
  SPRING_TASK_SCHEDULING_SHUTDOWN_AWAITTERMINATION: 'true',
  // The sidecar has already waited for the callers.
  SPRING_CLOUD_NACOS_DISCOVERY_GRACEFULSHUTDOWNWAITTIME: '0',
};

/** These waits run one after another. Each gets a share of the drain time, and the rest is for the JVM's exit. */
export const WAIT_SHARES: Readonly<Record<string, number>> = {
  SPRING_LIFECYCLE_TIMEOUTPERSHUTDOWNPHASE: 0.5,
  SPRING_TASK_EXECUTION_SHUTDOWN_AWAITTERMINATIONPERIOD: 0.2,
  SPRING_TASK_SCHEDULING_SHUTDOWN_AWAITTERMINATIONPERIOD: 0.2,
};

const WAITS = [
  ...Object.keys(WAIT_SHARES),
  'spring.cloud.nacos.discovery.graceful-shutdown-wait-time',
  'dubbo.service.shutdown.wait',
];

/** Ribbon's first refresh comes a fixed second after its first read, whatever its interval. */
export const SHORT_CACHE_MS = 1_000;

export interface Waits {
  readonly totalMs: number;
  readonly properties: readonly Property[];
}

/** What the manifest tells the app to wait for after SIGTERM. */
export function shutdownWaitsOf(app: ContainerConfig): Waits {
  const properties = WAITS.flatMap((name) => findProperty(app.properties, name) ?? []);
  return { properties, totalMs: properties.reduce((sum, property) => sum + (millisOf(property) ?? 0), 0) };
}

/** Spring reads 20s, PT20S, and a bare number as milliseconds. So does the library, once the PT is gone. */
export function millisOf({ literal }: Property): number | undefined {
  return parseDuration(literal?.replace(/^PT/i, '') ?? '') ?? undefined;
}

const CACHE_SETTING = /serverlistrefreshinterval|loadbalancercache/;

/** Where else those caches are named, in a form that is not understood as a property: a script, or any file. */
export function otherMentionOfCaches({ container, environment, files }: ContainerConfig): string | undefined {
  const texts = [
    { name: 'the command line', content: [...container.command, ...container.args].join(' ') },
    ...Array.from(environment.variables, ([name, { literal = '' }]) => ({ name, content: literal })),
    ...files,
  ];
  return texts.find(({ content }) => CACHE_SETTING.test(keyOf(content)))?.name;
}

export function cachePropertiesOf(app: ContainerConfig): Property[] {
  return app.properties.filter(({ key }) => CACHE_SETTING.test(key));
}
