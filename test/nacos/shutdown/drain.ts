import { copyFile } from 'node:fs/promises';
import { join } from 'node:path';
import { describe } from 'vitest';
import { unique } from '../../../lab/unique.ts';
import { Child } from '../../../lab/process.ts';
import { expectAddressFreed } from '../../../lab/scene/checks.ts';
import { HOLD_MS, slowTest, slowUnless, test } from './fixtures.ts';

describe.concurrent('--drain-url', () => {
  test('stops the app after a SIGTERM with no hook, as under compose', async ({ scene, expect }) => {
    const app = await scene.provider();
    app.actions['/shutdown'] = () => void app.stop();
    const sidecar = await scene.sidecar(app, {
      'drain-url': `${app.url}/shutdown`,
      'drain-body': '{"now":true}',
    });
    const { losses } = await scene.traffic(app);
    const signalledAt = Date.now();

    expect(await sidecar.terminate()).toEqual({ code: 0, signal: null });

    expect(await losses()).toEqual([]);
    const calls = app.received.filter(({ path }) => path === '/shutdown');
    expect(calls).toMatchObject([{ method: 'POST', body: '{"now":true}' }]);
    expect(calls[0].at - signalledAt).toBeGreaterThanOrEqual(HOLD_MS);
    await expectAddressFreed(expect, { app, sidecar });
  });

  slowTest('that fails is a warning, and the hook still gets 200', async ({ scene, expect }) => {
    const app = await scene.provider();
    app.actions['/shutdown'] = () => Promise.reject(new Error('not exposed'));
    const sidecar = await scene.sidecar(app, { 'drain-url': `${app.url}/shutdown` });

    const report = await scene.hook(sidecar);

    expect(report.warnings).toContainEqual(expect.stringContaining('500'));
  });
});

describe.concurrent('--drain-process', () => {
  for (const signal of [undefined, 'SIGUSR2']) {
    slowUnless(signal === undefined)(
      `sends ${signal ?? 'SIGTERM'} to an app behind a shell, after the hold`,
      async ({ scene, expect }) => {
        // The name is unique, so that no other process on this machine can match.
        const name = `${unique('app')}.mjs`;
        const script = join(await scene.folder(), name);
        await copyFile(new URL('signalled-app.mjs', import.meta.url), script);
        const app = scene.newProvider();
        const command = `"${process.execPath}" ${script} ${app.ip} ${app.port}; echo "app ended with $?"`;
        const shell = new Child('sh', ['-c', command], { group: true });
        scene.defer(() => shell.stop('SIGKILL'));
        await shell.waitForLine('listening');
        await app.register();
        const sidecar = await scene.sidecar(app, { 'drain-process': name, 'drain-signal': signal });
        await scene.caller();
        const hookedAt = Date.now();

        expect((await scene.hook(sidecar)).outcome).toBe('clean');

        const [, received, , at] = (await shell.waitForLine('got')).split(' ');
        expect(received).toBe(signal ?? 'SIGTERM');
        expect(Number(at) - hookedAt).toBeGreaterThanOrEqual(HOLD_MS);
        // A shell that is a container's first process takes the app down with it, so it must be spared.
        expect(await shell.waitForLine('app ended')).toBe('app ended with 0');
      },
    );
  }
});
