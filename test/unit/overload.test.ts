import { describe, expect, test } from 'vitest';
import { CALLER, Scene } from './scene.ts';

/** The fake Nacos shows a write after about 600 ms. */
const PUSHED_MS = 650;

async function withCaller({ acknowledges = false } = {}) {
  const scene = new Scene();
  scene.subscribe(CALLER);
  scene.declared.set(CALLER, 1_000);
  await scene.started();
  scene.send(CALLER);
  if (acknowledges) scene.after(PUSHED_MS, () => scene.acknowledge(CALLER));
  return scene;
}

/** No timer runs for `ms`, from `afterMs` after the hook. */
async function hookWithStall(scene: Scene, afterMs: number, ms: number) {
  const report = scene.sidecar.hook();
  await scene.pass(afterMs);
  scene.timers.jump(ms);
  return (await scene.until(report)).value;
}

describe('a sidecar that is held up', () => {
  test('waits for a caller that was held up with it', async () => {
    const scene = await withCaller();
    const report = await hookWithStall(scene, 700, 3_000);
    expect(report.outcome).toBe('clean');
    expect(report.heldMs).toBeGreaterThan(700 + 3_000 + 5_000);
    expect(report.callers[0].reason).toMatch(
      /more for overload, since this sidecar was held up for (2\.9|3)s/,
    );
  });

  test('believes an acknowledgement, but waits for requests that are under way', async () => {
    const scene = await withCaller({ acknowledges: true });
    const report = await hookWithStall(scene, 700, 800);
    expect(report.callers).toMatchObject([{ source: 'ack', holdMs: 0 }]);
    expect(report.heldMs).toBeGreaterThan(4_000);
  });

  test('adds nothing for a usual delay', async () => {
    const scene = await withCaller({ acknowledges: true });
    expect(await hookWithStall(scene, 700, 240)).toMatchObject({
      heldMs: 2_005,
      callers: [{ reason: 'acknowledges the removal' }],
    });
  });

  test('still releases by the deadline, and says that callers may not have let go', async () => {
    const report = await hookWithStall(await withCaller(), 700, 55_000);
    expect(report).toMatchObject({ outcome: 'deadline', heldMs: 59_700 });
  });
});

describe('a slow Nacos', () => {
  test('lengthens the hold of a caller that waits for its push', async () => {
    const scene = await withCaller();
    scene.after(300, () => (scene.nacosMs = 800));
    const report = await scene.hook();
    expect(report.callers[0].reason).toBe('declares a 1s cache; 4s more for overload, since Nacos took 0.8s');
    expect(report.phases.holdMs).toBeGreaterThanOrEqual(2_000 + 4_000);
  });

  test('adds nothing for a caller that has acknowledged', async () => {
    const scene = await withCaller({ acknowledges: true });
    scene.after(300, () => (scene.nacosMs = 800));
    expect((await scene.hook()).callers).toMatchObject([{ reason: 'acknowledges the removal' }]);
  });

  test('adds nothing once the push is out', async () => {
    const scene = await withCaller();
    scene.declared.set(CALLER, 10_000);
    scene.after(3_000, () => (scene.nacosMs = 800));
    expect((await scene.hook()).callers).toMatchObject([{ reason: 'declares a 10s cache' }]);
  });
});

test('a caller whose sidecar is slow to answer is held longer', async () => {
  const scene = await withCaller();
  scene.askMs = 400;
  const report = await scene.hook();
  expect(report.callers[0].reason).toBe(
    'declares a 1s cache; 2s more for overload, since its sidecar took 0.4s',
  );
  expect(report.phases.holdMs).toBeGreaterThanOrEqual(2_000 + 2_000);
});
