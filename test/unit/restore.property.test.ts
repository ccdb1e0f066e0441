import * as fc from 'fast-check';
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
    { weight: 3, arbitrary: fc.constantFrom('fail', 'recover', 'offline', 'online', 'lose sibling') },
    { weight: 3, arbitrary: fc.constantFrom('hook', 'restart sidecar', 'restart app') },
    {
      weight: 2,
      arbitrary: fc.constantFrom('restart sidecar without notes', 'close port', 'deregister', 'blip'),
    },
  ),
});

async function play(steps, ephemeral) {
  const scene = new Scene({ gracePeriodMs: GRACE_MS, drainTimeMs: 5_000, callerCacheMs: 1_000 });
  scene.withProbe({ periodMs: 1_000 }).ephemeral = ephemeral;
  let isOffline = false;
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
      isOffline = false;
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
    fail: () => (scene.passesProbe = false),
    recover: () => (scene.passesProbe = true),
    offline() {
      void scene.sidecar.goOffline();
      isOffline ||= scene.sidecar.publicState.reason === 'offline';
    },
    online: () => (isOffline &&= !scene.sidecar.goOnline()),
    'lose sibling': () => scene.others.clear(),
    blip() {
      scene.isNacosDown = true;
      scene.after(2_000, () => (scene.isNacosDown = false));
    },
  };
  for (const { afterMs, kind } of steps) {
    await scene.pass(afterMs);
    actions[kind]();
  }
  await scene.pass(2 * GRACE_MS + 110_000);
  return { scene, hooks, isOffline };
}

test('through restarts of app and sidecar, nothing is enabled while the stopping app lives, and a ready app ends up listed', async () => {
  const seen = new Set();
  const property = fc.property(fc.array(step, { maxLength: 10 }), fc.boolean(), async (steps, ephemeral) => {
    const { scene, hooks, isOffline } = await play(steps, ephemeral);
    for (const { kind, at, listener } of scene.writes.filter((write) => write.kind !== 'disable')) {
      seen.add(kind);
      // A write that was on its way when the hook came is undone by that hook's own withdrawal.
      const isStopping = (hook) => hook.app === listener && at > hook.at + 10 && at < hook.at + 2 * GRACE_MS;
      if (listener === undefined) expect(kind).toBe('free');
      else expect(hooks.filter(isStopping)).toEqual([]);
    }
    if (scene.listener === undefined) return;
    // An unready app is listed too if the service would be empty without it.
    const belongs = !isOffline && (scene.passesProbe || scene.others.size === 0);
    expect(scene.standings.get('orders')).toBe(belongs ? 'enabled' : 'withdrawn');
  });
  await fc.assert(property, { seed: 18848, numRuns: Number(process.env.RUNS ?? 150) });
  expect(seen).toEqual(new Set(['enable', 'free']));
}, 600_000);
