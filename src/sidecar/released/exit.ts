import type { Knowledge } from '../knowledge.ts';
import type { State } from '../state.ts';

const POLL_MS = 100;
/** Room to exit before the kubelet's SIGKILL. */
const EXIT_MARGIN_MS = 600;
/** A persistent instance leaves only if its app deregisters it on the way out. */
const PERSISTENT_PATIENCE_MS = 3_000;

/** After the sidecar's own SIGTERM: resolves once it has restored, or staying would change nothing. */
export async function untilUnneeded(
  { app, restores, world }: Knowledge,
  current: () => State,
): Promise<void> {
  const { clock, policy, registry } = world;
  const signalledAt = clock.now();
  let appGoneAt = Infinity;

  for (; ; await clock.sleep(POLL_MS)) {
    const state = current();
    if (state.name === 'stopping') continue;
    const shutdown = state.name === 'released' ? state.shutdown : undefined;
    // The grace period runs from the hook, unless that hook belonged to an earlier stop.
    const hookAt = shutdown?.lastHookAt ?? Infinity;
    const graceFrom =
      hookAt + policy.gracePeriodMs > signalledAt ? Math.min(hookAt, signalledAt) : signalledAt;
    if (clock.now() >= graceFrom + policy.gracePeriodMs - EXIT_MARGIN_MS) return;

    const isSameApp = shutdown ? app.look(POLL_MS).isSameApp : 'no';
    if (isSameApp !== 'no' && !shutdown?.stopsApp) return;
    if (isSameApp === 'yes') continue;
    appGoneAt = Math.min(appGoneAt, clock.now());
    const waitsForPersistent = clock.now() < appGoneAt + PERSISTENT_PATIENCE_MS;
    const mayLeave = restores.instances.some(({ ephemeral }) => ephemeral || waitsForPersistent);
    if (!mayLeave || !registry.remembersDisables) return;
  }
}
