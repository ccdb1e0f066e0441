import { messageOf } from '../errors.ts';
import type { Fate } from './claims.ts';
import type { Pod } from './pod.ts';
import type { Listeners } from '../model/ports.ts';
import { overdueMs } from './release.ts';
import type { Withdrawal } from './withdrawal.ts';

const POLL_MS = 200;
/** An app with no port cannot be seen to stop. Its starter must not hear "serving" before its SIGTERM. */
const PORTLESS_MS = 5_000;

export interface Released {
  readonly listeners: Listeners;
  readonly withdrawal: Withdrawal;
  readonly startedAt: number;
  readonly lastHookAt?: number;
  readonly isSidecarStopping: boolean;
}

export function fateOf(port: number, old: Listeners, now: Listeners): Fate {
  const ids = now.get(port);
  if (ids === undefined) return 'gone';
  return ids.some((id) => old.get(port)?.includes(id)) ? 'stopping' : 'live';
}

export function wasReplaced(old: Listeners, now: Listeners): boolean {
  return [...old.keys()].some((port) => fateOf(port, old, now) === 'live');
}

export function stillListens(old: Listeners, now: Listeners): boolean {
  return [...old.keys()].some((port) => fateOf(port, old, now) === 'stopping');
}

/** Follows a released app until it has gone, been replaced, or plainly is not being stopped. */
export async function restoreAfter(pod: Pod, released: Released, signal: AbortSignal): Promise<void> {
  const { inventory, claims, world } = pod;
  const { clock, policy, log } = world;
  const { listeners: old, withdrawal } = released;
  const releasedAt = clock.now();
  const hasNewListener = (now: Listeners): boolean =>
    [...now.keys()].some((port) => fateOf(port, old, now) === 'live');
  // The withdrawal goes on meanwhile, and must not hit the app's successor.
  withdrawal.mayWrite = async () => !hasNewListener(await inventory.appListeners());

  while (!signal.aborted) {
    try {
      const now = await inventory.appListeners();
      const isOverdue = clock.now() > (released.lastHookAt ?? released.startedAt) + overdueMs(policy);
      if (isOverdue && !released.isSidecarStopping) {
        if (stillListens(old, now)) await bringBack(pod, withdrawal);
        return;
      }
      if (!stillListens(old, now)) {
        if (hasNewListener(now)) return;
        if (claims.instances.length === 0 && (old.size > 0 || clock.now() > releasedAt + PORTLESS_MS)) return;
      }
      await claims.restore((port) => fateOf(port, old, now), 'a new app listens on its port', signal);
    } catch (error) {
      log.debug({ error: messageOf(error) }, 'cannot restore yet');
    }
    await clock.sleep(POLL_MS, signal);
  }
}

/** The disables are left to the routine watch, which enables all that has a listening port. */
async function bringBack({ world }: Pod, withdrawal: Withdrawal): Promise<void> {
  world.log.warn(
    {},
    'the app still listens two grace periods after the hook, so it is taken back into service',
  );
  withdrawal.mayWrite = async () => false;
  if (!withdrawal.wentOffline) return;
  try {
    if (!world.app.goOnline) throw new Error('--online-url is not set');
    await world.app.goOnline();
  } catch (error) {
    world.log.error({ error: messageOf(error) }, 'the app took itself offline and stays so: restart it');
  }
}
