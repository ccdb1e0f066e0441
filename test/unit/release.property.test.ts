import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { Scene } from './scene.ts';

const SAMPLE_LATENCY_MS = 10;
/** Two registrations are read back twice a second. */
const NOTICE_MS = 600;
const SERVICES = ['orders', 'stock'];

const caller = fc.record({
  kind: fc.constantFrom('grpc', 'udp', 'poller'),
  declaredMs: fc.option(fc.integer({ min: 0, max: 9_000 }), { nil: undefined }),
});
const event = fc.record({
  at: fc.oneof(fc.integer({ min: 0, max: 4_000 }), fc.integer({ min: 0, max: 20_000 })),
  kind: fc.oneof(
    { weight: 10, arbitrary: fc.constantFrom('send', 'ack', 'ack', 'reappear') },
    { weight: 4, arbitrary: fc.constantFrom('down', 'up', 'up', 'hook', 'sigterm', 'blind', 'die', 'bug') },
  ),
  who: fc.nat(2),
  service: fc.constantFrom(...SERVICES),
});
const story = fc.record({
  callerCacheMs: fc.integer({ min: 0, max: 5_000 }),
  minHoldMs: fc.integer({ min: 0, max: 4_000 }),
  quietMs: fc.integer({ min: 100, max: 3_000 }),
  askMs: fc.constantFrom(5, 500, 4_000),
  budgetMs: fc.integer({ min: 6_000, max: 25_000 }),
  callers: fc.array(caller, { maxLength: 3 }),
  events: fc.array(event, { maxLength: 14 }),
});

async function play({ callers, events, askMs, budgetMs, ...policy }) {
  const scene = new Scene({ ...policy, gracePeriodMs: budgetMs + 5_000, drainTimeMs: 5_000 });
  scene.askMs = askMs;
  const addresses = callers.map((_, index) => `10.0.1.${index}`);
  scene.standings = new Map(SERVICES.map((service) => [service, 'enabled']));
  callers.forEach(({ kind, declaredMs }, index) => {
    if (kind === 'poller') scene.send(addresses[index]);
    else scene.subscribe(addresses[index], { isUdp: kind === 'udp' });
    if (declaredMs !== undefined) scene.declared.set(addresses[index], declaredMs);
  });
  scene.sidecar.start();
  await scene.pass(1_500);

  const happened = [];
  const answers = [scene.sidecar.hook()];
  const actions = {
    send: ({ who }) => scene.send(addresses[who]),
    ack: ({ who, service }) => scene.acknowledge(addresses[who], service),
    reappear: ({ service }) => scene.standings.set(service, 'enabled'),
    down: () => (scene.isNacosDown = true),
    up: () => (scene.isNacosDown = false),
    hook: () => answers.push(scene.sidecar.hook()),
    sigterm: () => void scene.sidecar.terminate(),
    blind: () => (scene.isTrafficUnreadable = true),
    die: () => (scene.listener = undefined),
    bug: () => (scene.hasBug = true),
  };
  for (const each of events.filter(
    ({ kind, who }) => !['send', 'ack'].includes(kind) || who < callers.length,
  )) {
    scene.after(each.at, () => {
      happened.push({ ...each, at: scene.clock.now() });
      actions[each.kind](each);
    });
  }
  const hookAt = scene.clock.now();
  const { value: report, at } = await scene.until(answers[0]);
  return { scene, report, hookAt, releasedAt: at, happened, answers };
}

/** When the sidecar could first know that nothing is listed any more. */
function lastConfirmation(looks) {
  return Math.max(
    ...SERVICES.map((service) => {
      const own = looks.filter((look) => look.service === service);
      return own[own.findLastIndex(({ isListed }) => isListed) + 1]?.at ?? Infinity;
    }),
  );
}

test('no order of events releases the app before the three conditions hold, or after the deadline', async () => {
  const outcomes = new Set();
  const property = fc.property(story, async (given) => {
    const { scene, report, hookAt, releasedAt, happened, answers } = await play(given);
    outcomes.add(report.outcome);
    expect(releasedAt - hookAt).toBeLessThanOrEqual(given.budgetMs);
    for (const answer of answers) expect((await scene.until(answer)).value).toBe(report);
    if (report.outcome !== 'clean') {
      expect(releasedAt - hookAt).toBeGreaterThanOrEqual(given.budgetMs - 300);
      return;
    }
    const before = (kind, at) => happened.filter((each) => each.kind === kind && each.at < at);
    const confirmedAt = lastConfirmation(scene.looks.filter(({ at }) => at < releasedAt));
    expect(confirmedAt).toBeLessThanOrEqual(releasedAt);
    if (before('down', releasedAt).length === 0) {
      for (const { at } of before('reappear', releasedAt - NOTICE_MS))
        expect(confirmedAt).toBeGreaterThan(at - 550);
    }

    given.callers.forEach(({ kind, declaredMs }, who) => {
      const acknowledged = SERVICES.every((service) => {
        const wroteAt = scene.writes.findLast(
          (write) => write.service === service && write.at < releasedAt,
        ).at;
        const acks = before('ack', releasedAt).filter((ack) => ack.who === who && ack.service === service);
        return acks.some(({ at }) => at >= wroteAt - SAMPLE_LATENCY_MS);
      });
      // A Nacos that is down cannot tell who subscribes, or how.
      const isKnown = kind === 'poller' || before('down', releasedAt).length === 0;
      const holdMs = (kind === 'udp' ? 11_000 : 1_000) + (declaredMs ?? given.callerCacheMs);
      if (!acknowledged) expect(releasedAt - confirmedAt).toBeGreaterThanOrEqual(isKnown ? holdMs : 1_000);
    });

    if (before('blind', releasedAt).length > 0) {
      const isNoticed = before('blind', releasedAt - SAMPLE_LATENCY_MS).length > 0;
      if (isNoticed) expect(releasedAt - confirmedAt).toBeGreaterThanOrEqual(1_000 + given.callerCacheMs);
    } else {
      for (const { at } of before('send', releasedAt - SAMPLE_LATENCY_MS)) {
        expect(releasedAt - at).toBeGreaterThanOrEqual(given.quietMs);
      }
    }
    expect(releasedAt - hookAt).toBeGreaterThanOrEqual(given.minHoldMs);
  });
  await fc.assert(property, { seed: 18848, numRuns: Number(process.env.RUNS ?? 250) });
  expect(outcomes).toEqual(new Set(['clean', 'deadline', 'unconfirmed']));
}, 600_000);
