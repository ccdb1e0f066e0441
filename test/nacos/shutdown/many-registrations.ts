import { describe } from 'vitest';
import { loopbackAlias } from '../../../lab/loopback.ts';
import { ManyRegistrations } from '../../../lab/scene/many-registrations.ts';
import { hasBatches, nacos } from '../server.ts';
import { test } from './fixtures.ts';

/** More than one page of the catalog, and of the kernel's list of sockets. bench/scale.ts has 2,000. */
const COUNT = 240;

describe.concurrent('an app with many registrations', () => {
  for (const shape of ['services', 'ports'] as const) {
    test.runIf(nacos.real && hasBatches)(
      `has ${COUNT} ${shape} withdrawn, restored after a restart, and freed at its end`,
      async ({ scene, expect }) => {
        const app = new ManyRegistrations(scene, loopbackAlias(), COUNT, shape);
        await app.start();
        const sidecar = await scene.startSidecar(app);
        await sidecar.untilReady();
        const stop = async () => {
          expect(await scene.hook(sidecar)).toMatchObject({ outcome: 'clean', registrationCount: COUNT });
          expect(await app.countDisabled()).toBe(COUNT);
          app.kill();
        };

        await stop();
        await app.start();
        await app.untilEnabled();

        await stop();
        expect(await sidecar.terminate()).toEqual({ code: 0, signal: null });
        await app.untilGone();
        await app.start();
        expect(await app.countDisabled()).toBe(0);
      },
    );
  }
});
