import type { ExpectStatic } from 'vitest';
import { expectInService } from '../../lab/scene/checks.ts';
import type { ProviderOptions } from '../../lab/scene/provider.ts';
import type { CallerOptions, Scene } from '../../lab/scene/scene.ts';
import type { Flags, SidecarOptions } from '../../lab/sidecar.ts';

export interface BusyPodOptions extends SidecarOptions {
  flags?: Flags;
  app?: ProviderOptions;
  caller?: CallerOptions;
}

export type BusyPod = Awaited<ReturnType<typeof startBusyPod>>;

/** An app with its sidecar, a second instance, and a caller that is sending to both. */
export async function startBusyPod(scene: Scene, options: BusyPodOptions = {}) {
  const { flags, app: appOptions, caller: callerOptions, ...sidecarOptions } = options;
  const app = await scene.provider(appOptions);
  const sidecar = await scene.sidecar(app, flags, sidecarOptions);
  const { caller, losses } = await scene.traffic(app, callerOptions);

  /** The hook, then SIGTERM. The app does not deregister, since its node may be the one that is down. */
  async function stop() {
    const report = await scene.hook(sidecar);
    await app.drain();
    app.kill();
    return { report, losses: await losses() };
  }

  /** A failed liveness probe brings the app back at the same address, where it must be served. */
  async function expectComeback(expect: ExpectStatic) {
    const next = await scene.provider(app.instance);
    await expectInService(expect, next);
    return next;
  }

  return { scene, app, sidecar, caller, stop, expectComeback };
}
