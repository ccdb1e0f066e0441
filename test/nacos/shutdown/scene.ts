import { describe } from 'vitest';
import { loopbackAlias } from '../../../lab/loopback.ts';
import { test } from './fixtures.ts';

describe.concurrent("the lab's scene", () => {
  test('leaves no sidecar running when it closes while some wait to start', async ({ scene, expect }) => {
    const starts = Array.from({ length: 6 }, () => scene.startSidecar({ ip: loopbackAlias() }));
    const settled = Promise.allSettled(starts);
    await Promise.race(starts);
    await scene.close();

    const started = (await settled).filter((start) => start.status === 'fulfilled');
    expect(started.length).toBeLessThan(starts.length);
    expect(started.filter(({ value }) => value.child.running)).toEqual([]);
  });
});
