import { Agent } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { sendOk } from './http.ts';
import type { JavaApp } from './java.ts';
import { until } from './wait.ts';

/** What the kubelet leaves an app whose hook used up the grace period. */
const LEAST_DRAIN_MS = 2000;

/** Turns off the sleep that Spring Cloud Alibaba adds to SIGTERM, as `inject` does. */
export const NO_SHUTDOWN_SLEEP = { SPRING_CLOUD_NACOS_DISCOVERY_GRACEFULSHUTDOWNWAITTIME: '0' };

// Idle connections are dropped before the caller would drop them, so no request is lost on this hop.
const agent = new Agent({ keepAlive: true, timeout: 5000 });

/** Makes a caller app call the service once. Resolves with the address of the instance that answered. */
export function call(caller: Pick<JavaApp, 'url'>, service: string, path = 'hello'): Promise<string> {
  return sendOk(`${caller.url}/call/${service}/${path}`, { agent, timeoutMs: 90_000 });
}

/** Calls until this instance has answered, which shows that the caller routes to it. */
export async function reach(
  caller: JavaApp,
  service: string,
  provider: JavaApp,
  path?: string,
): Promise<void> {
  const answers = async () => (await call(caller, service, path)) === provider.pod.ip;
  await until(`a call of ${service} to reach ${provider.pod.ip}`, answers, { timeoutMs: 90_000 });
}

/** Stops an app as the kubelet does: the preStop hook, SIGTERM, and SIGKILL after the grace period. */
export async function terminate<T>(app: JavaApp, graceMs: number, preStop: () => Promise<T>) {
  const hookAt = Date.now();
  const answer = await Promise.race([preStop(), sleep(graceMs, undefined, { ref: false })]);
  const sigtermAt = Date.now();
  const exit = await app.child.stop('SIGTERM', Math.max(LEAST_DRAIN_MS, hookAt + graceMs - sigtermAt));
  return { answer, hookAt, sigtermAt, exitAt: Date.now(), killed: exit.signal === 'SIGKILL' };
}
