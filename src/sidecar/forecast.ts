import { messageOf } from '../errors.ts';
import { budgetMs, howToFit, longestHoldMs } from '../model/grace-period.ts';
import { identify, toBatches } from '../model/names.ts';
import type { Access, Registration } from '../model/ports.ts';
import { inParallel } from '../waiting.ts';
import { judge, type CallerHold, type Verdict } from './callers/release.ts';
import type { Knowledge } from './knowledge.ts';
import { accessOf } from './nacos-access.ts';
import { outcomeOf, toReport, type Report } from './report.ts';
import { whyUnseen } from './stopping/hold.ts';
import { findsNothing, NOTHING_REGISTERED } from './stopping/holding.ts';

/** Nacos shows a write after its push delay. */
const EXPECTED_WITHDRAW_MS = 600;

const PINGS = {
  reason: 'it keeps a connection alive with pings, which a withdrawal does not stop',
  advice: 'have the app close such connections when /state changes, or name that peer in --ignore-peers',
};

export interface Forecast extends Report {
  readonly fits: boolean;
  readonly budgetMs: number;
  readonly registrations: readonly (Registration & { readonly enabled: boolean })[];
  readonly nacos: { readonly version?: string; readonly access: Access };
}

/** What a hook would come to if it came now, by what is already known. Times count from the hook. */
export function expectedVerdict(known: Knowledge): Verdict {
  const { policy, registry, clock } = known.world;
  const facts = {
    startedAt: 0,
    confirmedAt: known.registrations.areNone ? 0 : EXPECTED_WITHDRAW_MS,
    callers: known.callers.list().map((caller) => ({
      ...caller,
      lastSentAt: undefined,
      informedAt: undefined,
      hasAcknowledged: caller.willAcknowledge,
    })),
    doubt: known.callers.doubt(clock.now()) ?? (findsNothing(known) ? NOTHING_REGISTERED : undefined),
    pushesByUdp: registry.pushesByUdp,
    isOutsideNacos: known.registrations.areNone,
  };
  return judge(facts, policy);
}

/** Reads all that a shutdown would, and changes nothing in Nacos. */
export async function forecast(known: Knowledge): Promise<Forecast> {
  const { world, callers } = known;
  const { clock, policy, registry, traffic } = world;
  const startedAt = clock.now();
  const { registrations, lastInstances, failure } = await readRegistrations(known);
  if (!known.registrations.areNone) known.access.note(failure);
  const [pingers] = await Promise.all([
    traffic.findPingers(known.registrations.calledPorts),
    traffic.sample(),
    callers.subscribers.read(known.registrations.services),
    callers.swapWithSiblings(),
  ]);
  await callers.askSince(startedAt);

  const verdict = expectedVerdict(known);
  const endless = { ...PINGS, holdMs: budgetMs(policy), endsAt: budgetMs(policy) };
  const holds = verdict.holds
    .map((hold): CallerHold => (pingers.includes(hold.address) ? { ...hold, ...endless } : hold))
    .sort((a, b) => b.endsAt - a.endsAt);
  const releaseAt = Math.max(verdict.releaseAt, holds[0]?.endsAt ?? 0);
  const fits = releaseAt <= longestHoldMs(policy);
  const heldMs = fits && failure === undefined ? releaseAt : longestHoldMs(policy);
  const withdrawMs = failure === undefined ? Math.min(EXPECTED_WITHDRAW_MS, heldMs) : heldMs;
  const isEndless = holds[0]?.holdMs === budgetMs(policy);
  const problem =
    failure === undefined
      ? findsNothing(known)
        ? NOTHING_REGISTERED
        : whyUnseen(known)
      : messageOf(failure);
  const tooLong = isEndless ? `${holds[0]?.address} would not let go` : howToFit(policy, holds[0]?.holdMs);
  const isEmptied = lastInstances.some((each) => callers.hasAny(each));
  const report = toReport({
    outcome: outcomeOf({ isConfirmed: !problem, hasLetGo: fits, isEmptied }),
    phases: { withdrawMs, holdMs: heldMs - withdrawMs, signalMs: 0 },
    registrationCount: registrations.length,
    holds,
    lastInstances,
    warnings: [
      ...(problem ? [problem] : []),
      ...(fits ? [] : [`the holds do not fit: ${tooLong}`]),
      ...known.warnings,
    ],
  });
  const nacos = { version: registry.version, access: accessOf(failure) };
  return { ...report, fits, budgetMs: budgetMs(policy), registrations, nacos };
}

interface Reading {
  readonly registrations: Forecast['registrations'][number][];
  readonly lastInstances: Registration[];
  readonly failure?: unknown;
}

async function readRegistrations(known: Knowledge): Promise<Reading> {
  const { registry } = known.world;
  const reading: Reading = { registrations: [], lastInstances: [] };
  if (known.registrations.areNone) return reading;
  try {
    await registry.refresh();
    const found = await known.registrations.discover(true);
    // Or a registration that this look finds first would never be checked for an inherited disable.
    await known.inspectAll(known.registrations.unnoted(found));
    await inParallel(toBatches(found), async (batch) => {
      const { listed, usable } = await known.look(batch);
      for (const [index, registration] of batch.entries())
        reading.registrations.push({ ...identify(registration), enabled: listed[index] !== undefined });
      if (usable.length === 0 && listed.some(Boolean)) reading.lastInstances.push(batch[0]);
    });
    await known.proveWrites();
    return reading;
  } catch (failure) {
    return { ...reading, failure };
  }
}
