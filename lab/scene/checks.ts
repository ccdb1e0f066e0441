import type { ExpectStatic } from 'vitest';
import { MARKER, type Sidecar } from '../sidecar.ts';
import { until } from '../wait.ts';
import type { Provider } from './provider.ts';

/** Timers and clocks round, so a hold may be reported a few milliseconds short. */
const ROUNDING_MS = 10;

export function expectHeld(expect: ExpectStatic, report: { heldMs: number }, atLeastMs: number): void {
  expect(report.heldMs, JSON.stringify(report)).toBeGreaterThanOrEqual(atLeastMs - ROUNDING_MS);
}

export function callerAt(report: { callers: { address: string }[] }, address: string) {
  return report.callers.find((caller) => caller.address === address);
}

export async function untilWithdrawn(app: Provider): Promise<void> {
  await until('the app to leave the view', async () => !(await app.isVisible()));
}

/** Subscribers get the app with just the weight and metadata that it registered: no marker, nothing stale. */
export async function expectInService(expect: ExpectStatic, app: Provider, hasSidecar = true): Promise<void> {
  const { weight } = app.instance;
  // r-nacos gives the next app at an address the old metadata, and only a sidecar takes the marker out of that.
  const inherited = hasSidecar
    ? expect.not.objectContaining({ [MARKER]: expect.stringContaining('{') })
    : expect.anything();
  const metadata = app.operator.line === 'r-nacos' ? inherited : app.instance.metadata;
  const row = async () => {
    const host = await app.listed();
    return host && { enabled: host.enabled, weight: host.weight, metadata: host.metadata };
  };
  await expect.poll(row).toEqual({ enabled: true, weight, metadata });
  await expect.poll(() => app.isVisible()).toBe(true);
}

/** Ends the pod, and checks that it leaves nothing behind for a next app that has no sidecar to help it. */
export async function expectAddressFreed(
  expect: ExpectStatic,
  { app, sidecar }: { app: Provider; sidecar: Sidecar },
) {
  await app.untilGone();
  expect(await sidecar.terminate()).toEqual({ code: 0, signal: null });
  expect(await app.listed()).toBeUndefined();
  await app.start({ metadata: { release: 'next' } });
  await expectInService(expect, app, false);
}

/** The samples of /metrics, by name and labels. */
export async function metricsOf(sidecar: Sidecar): Promise<Record<string, number>> {
  const { body } = await sidecar.send('/metrics');
  return Object.fromEntries(
    [...body.matchAll(/^(\w\S*) (\S+)$/gm)].map(([, name, value]) => [name, Number(value)]),
  );
}
