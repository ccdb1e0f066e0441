import { messageOf } from '../../errors.ts';
import type { Knowledge } from '../knowledge.ts';

const POLL_MS = 200;
/** An app with no port cannot be seen to stop. Its starter must not hear "serving" before its SIGTERM. */
const PORTLESS_MS = 5_000;

export type Ending = 'replaced' | 'gone' | 'never-stopped' | 'cancelled';

/** Follows a released app until it has gone, been replaced, or plainly is not being stopped. */
export async function restore(
  { app, restores, world }: Knowledge,
  sidecar: { readonly isLeaving: boolean },
  signal: AbortSignal,
): Promise<Ending> {
  const { clock, log } = world;
  const goneFrom = clock.now() + (app.listeners.size > 0 ? 0 : PORTLESS_MS);
  // A listing of sockets can skip one while others open or close, so "no" is believed the second time.
  let wasSameApp = app.isSameApp;

  while (!signal.aborted) {
    const { isSameApp } = app.look();
    if (!app.isStopping && isSameApp !== 'unknown') return isSameApp === 'yes' ? 'never-stopped' : 'gone';
    if (isSameApp === 'no' && wasSameApp === 'no') {
      if (app.hasSuccessor) return 'replaced';
      if (restores.instances.length === 0 && clock.now() >= goneFrom) return 'gone';
    }
    if (isSameApp === wasSameApp) {
      // Where the app cannot be seen, its instance leaving and the sidecar's own end together show that it has gone.
      await restores
        .restore(signal, sidecar.isLeaving)
        .catch((error: unknown) => log.debug({ error: messageOf(error) }, 'cannot restore yet'));
    }
    wasSameApp = isSameApp;
    await clock.sleep(POLL_MS, signal);
  }
  return 'cancelled';
}

/** For an app that was never stopped. Its disables are left to `awaitRegistration`. */
export async function bringBack({ world, restores }: Knowledge, wentOffline: boolean): Promise<void> {
  const { log, app } = world;
  log.warn({}, 'the app still listens two grace periods after the hook, so it is taken back into service');
  if (!wentOffline) return;
  try {
    if (!app.goOnline) throw new Error('--online-url is not set');
    await restores.comeBack(app.goOnline);
  } catch (error) {
    log.error({ error: messageOf(error) }, 'the app took itself offline and stays so: restart it');
  }
}
