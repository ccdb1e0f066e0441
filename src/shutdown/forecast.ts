import { seconds } from '../duration.ts';
import { messageOf } from '../errors.ts';
import { accessOf } from './health.ts';
import { NOTHING_REGISTERED } from './holding.ts';
import { identify } from '../model/names.ts';
import type { Pod } from './pod.ts';
import type { Access, Registration } from '../model/ports.ts';
import { budgetMs, judge, longestHoldMs, type Verdict } from './release.ts';
import { toReport, type Report } from '../sidecar/report.ts';
import { inParallel } from '../waiting.ts';

/** Nacos shows a write after its push delay. */
const EXPECTED_WITHDRAW_MS = 600;

export interface Forecast extends Report {
  readonly fits: boolean;
  readonly budgetMs: number;
  readonly registrations: readonly (Registration & { readonly enabled: boolean })[];
  readonly nacos: { readonly version?: string; readonly access: Access };
}

/** What a hook would come to if it came now, by what is already known. Times count from the hook. */
export function expectedVerdict({ world, inventory, census }: Pod): Verdict {
  const { policy, traffic, registry } = world;
  const facts = {
    startedAt: 0,
    confirmedAt: policy.isCallerOnly ? 0 : EXPECTED_WITHDRAW_MS,
    callers: census.callers().map((caller) => ({ ...caller, lastSentAt: undefined })),
    doubt:
      census.doubt ??
      traffic.doubt ??
      (inventory.registrations.length === 0 ? NOTHING_REGISTERED : undefined),
    pushesByUdp: registry.pushesByUdp,
  };
  return judge(facts, policy);
}

/** Reads all that a shutdown would, and changes nothing. */
export async function forecast(pod: Pod): Promise<Forecast> {
  const { world, inventory } = pod;
  const { clock, policy, registry, traffic } = world;
  const startedAt = clock.now();
  const registrations: Forecast['registrations'][number][] = [];
  const lastInstances: Registration[] = [];
  let failure: unknown;
  try {
    if (!policy.isCallerOnly) await registry.refresh();
    await inParallel(await inventory.discover(true), async (registration) => {
      const { listed, isLast } = await registry.look(registration);
      registrations.push({ ...identify(registration), enabled: listed !== undefined });
      if (listed) inventory.note(listed);
      if (listed && isLast) lastInstances.push(registration);
    });
    if (!policy.isCallerOnly) await pod.proveWrites();
  } catch (error) {
    failure = error;
  }
  if (!policy.isCallerOnly) pod.health.note(failure);
  const census = pod.newCensus();
  await Promise.all([census.read(inventory.services), traffic.sample()]);
  pod.census = census;
  await pod.askCallers(startedAt);

  const { releaseAt, holds } = expectedVerdict(pod);
  const fits = releaseAt <= longestHoldMs(policy);
  const heldMs = fits && failure === undefined ? releaseAt : longestHoldMs(policy);
  const withdrawMs = failure === undefined ? Math.min(EXPECTED_WITHDRAW_MS, heldMs) : heldMs;
  const neededMs = Math.ceil((policy.drainTimeMs + releaseAt) / 1000 + 1) * 1000;
  const tooShort = `the holds do not fit: raise --grace-period and terminationGracePeriodSeconds to ${seconds(neededMs)}`;
  const report = toReport({
    outcome: failure !== undefined ? 'unconfirmed' : fits ? 'clean' : 'deadline',
    phases: { withdrawMs, holdMs: heldMs - withdrawMs, signalMs: 0 },
    registrationCount: registrations.length,
    holds,
    lastInstances,
    warnings: [...(failure === undefined ? [] : [messageOf(failure)]), ...(fits ? [] : [tooShort])],
  });
  const nacos = { version: registry.version, access: accessOf(failure) };
  return { ...report, fits, budgetMs: budgetMs(policy), registrations, nacos };
}
