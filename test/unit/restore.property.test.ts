import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Scene } from './scene.ts';

const GRACE_MS = 20_000;

const step = fc.record({
  afterMs: fc.oneof(
    fc.integer({ min: 0, max: 700 }),
    fc.integer({ min: 0, max: 8_000 }),
    fc.constant(41_000),
  ),
  kind: fc.oneof(
    { weight: 3, arbitrary: fc.constantFrom('hook', 'restart sidecar', 'restart app') },
    {
      weight: 2,
      arbitrary: fc.constantFrom('restart sidecar without notes', 'close port', 'deregister', 'blip'),
    },
  ),
});

async function play(steps, ephemeral) {
  const scene = new Scene({ gracePeriodMs: GRACE_MS, drainTimeMs: 5_000, callerCacheMs: 1_000 });
  scene.ephemeral = ephemeral;
  await scene.started();
  const hooks = [];
  let apps = 0;
  const actions = {
    hook() {
      hooks.push({ app: scene.listener, at: scene.clock.now() });
      void scene.sidecar.hook();
    },
    'restart sidecar': () => scene.restartSidecar(),
    'restart sidecar without notes'() {
      // Only the marker is left, and that knows of the first hook alone.
      scene.notes = undefined;
      for (const hook of hooks) hook.at = Math.min(hook.at, hooks.find(({ app }) => app === hook.app).at);
      scene.restartSidecar();
    },
    'close port': () => (scene.listener = undefined),
    deregister: () => scene.listener === undefined && scene.standings.set('orders', 'absent'),
    'restart app'() {
      scene.listener = `app-${++apps}`;
      if (scene.standings.get('orders') !== 'absent') return;
      // A disable that nobody has cleared awaits the next app.
      const last = scene.writes.at(-1)?.kind;
      scene.standings.set('orders', last === 'disable' ? 'withdrawn' : 'enabled');
    },
    blip() {
      scene.isNacosDown = true;
      scene.after(2_000, () => (scene.isNacosDown = false));
    },
  };
  for (const { afterMs, kind } of steps) {
    await scene.pass(afterMs);
    actions[kind]();
  }
  await scene.pass(2 * GRACE_MS + 50_000);
  return { scene, hooks };
}

test('through restarts of app and sidecar, nothing is enabled while the stopping app lives, and a live app returns', async () => {
  const seen = new Set();
  const property = fc.asyncProperty(
    fc.array(step, { maxLength: 10 }),
    fc.boolean(),
    async (steps, ephemeral) => {
      const { scene, hooks } = await play(steps, ephemeral);
      for (const { kind, at, listener } of scene.writes.filter((write) => write.kind !== 'disable')) {
        seen.add(kind);
        // A write that was on its way when the hook came is undone by that hook's own withdrawal.
        const isStopping = (hook) =>
          hook.app === listener && at > hook.at + 10 && at < hook.at + 2 * GRACE_MS;
        if (listener === undefined) expect(kind).toBe('free');
        else expect(hooks.filter(isStopping)).toEqual([]);
      }
      if (scene.listener !== undefined) expect(scene.standings.get('orders')).toBe('enabled');
    },
  );
  await fc.assert(property, { seed: 18848, numRuns: Number(process.env.RUNS ?? 150) });
  expect(seen).toEqual(new Set(['enable', 'free']));
}, 600_000);
