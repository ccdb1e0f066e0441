/** When the app may be released, given what is known now. Pure. */
import { seconds } from '../../duration.ts';
import { budgetMs, GRPC_DELIVERY_MS, type Schedule } from '../../model/grace-period.ts';
import { assumedHold, fullHoldMs, holdOf, type Caller, type Hold } from './holds.ts';
import { marginFor, type SeenDelays } from './overload.ts';

/** How late a request may be before it disproves a short hold. */
const TOLERANCE_MS = 1_000;
const MAX_EXTRA_QUIETS = 4;
/** Samples see only part of a pause, and the next one may be longer. */
const SILENCES_PER_PAUSE = 2.5;
/** The most that its rhythm adds for a caller that has kept to its hold. */
const MAX_RHYTHM_MS = 4_500;

export interface Facts {
  readonly startedAt: number;
  /** The latest confirmed withdrawal. */
  readonly confirmedAt: number;
  readonly callers: readonly Caller[];
  /** Why a caller may have gone unseen. */
  readonly doubt?: string;
  readonly pushesByUdp: boolean;
  /** Nobody can have found the pod through Nacos. */
  readonly isOutsideNacos: boolean;
  /** Unset in a forecast. */
  readonly delays?: SeenDelays;
}

export interface CallerHold extends Hold {
  readonly address: string;
  readonly agent?: string;
  /** It sent after its hold had ended. */
  readonly outlasted?: true;
  readonly endsAt: number;
}

export interface Verdict {
  readonly releaseAt: number;
  /** Longest first. */
  readonly holds: readonly CallerHold[];
}

export function judge(facts: Facts, schedule: Schedule): Verdict {
  const policy = { ...schedule, isCallerOnly: facts.isOutsideNacos };
  const holds = facts.callers.map((caller) => {
    const hold = callerHold(caller, facts.confirmedAt, policy);
    const margin = facts.delays && marginFor(caller, facts.delays);
    return margin
      ? { ...hold, reason: `${hold.reason}; ${margin.reason}`, endsAt: hold.endsAt + margin.extraMs }
      : hold;
  });
  if (facts.doubt !== undefined && !policy.isCallerOnly) {
    const hold = assumedHold(facts.doubt, facts.pushesByUdp, policy.callerCacheMs);
    holds.push({ address: 'unknown', ...hold, endsAt: facts.confirmedAt + hold.holdMs });
  }
  holds.sort((a, b) => b.endsAt - a.endsAt);
  const releaseAt = Math.max(
    facts.startedAt + policy.minHoldMs,
    facts.confirmedAt,
    holds[0]?.endsAt ?? -Infinity,
  );
  return { releaseAt, holds };
}

function callerHold(caller: Caller, confirmedAt: number, policy: Schedule): CallerHold {
  const { address, subscriptions, lastSentAt = -Infinity, informedAt = -Infinity, pauseMs = 0 } = caller;
  const from = caller.hasAcknowledged ? confirmedAt : Math.max(confirmedAt, informedAt);
  const hold: Hold = policy.isCallerOnly
    ? { holdMs: 0, source: 'setting', reason: 'this pod is not in Nacos' }
    : holdOf(caller, policy.callerCacheMs);
  const identity = { address, agent: subscriptions[0]?.agent };
  // Its list has no age limit until it is back in Nacos.
  if (hold.source === 'cut-off' && caller.cutOff === 'alive')
    return { ...identity, ...hold, holdMs: budgetMs(policy), endsAt: from + budgetMs(policy) };

  const gaveWord = hold.source === 'declared' || hold.source === 'ack';
  const silentAt = lastSentAt + policy.quietMs;
  const outOfRhythmAt = lastSentAt + pauseMs * SILENCES_PER_PAUSE;
  const lateMs = lastSentAt - from - Math.max(hold.holdMs, GRPC_DELIVERY_MS);
  if (lateMs <= 0) {
    const dueAt = from + hold.holdMs;
    const isCaching = !gaveWord && lastSentAt > from + GRPC_DELIVERY_MS;
    const rhythmAt = isCaching ? Math.min(outOfRhythmAt, dueAt + MAX_RHYTHM_MS) : dueAt;
    return { ...identity, ...hold, endsAt: Math.max(dueAt, silentAt, rhythmAt) };
  }

  // Its hold was wrong, and one pause for garbage collection would pass for the usual silence.
  const isUdp = subscriptions.some((subscription) => subscription.isUdp);
  const isDisproved = lateMs > TOLERANCE_MS && !policy.isCallerOnly;
  const fullMs = isDisproved ? fullHoldMs(isUdp, policy.callerCacheMs) : 0;
  const extraQuietMs = Math.min(lateMs / 2, policy.quietMs * MAX_EXTRA_QUIETS);
  const endsAt = Math.max(from + fullMs, silentAt + extraQuietMs, outOfRhythmAt);
  const advice = gaveWord
    ? 'its cache is longer than it says: look for a value in Nacos Config or a second client'
    : 'raise --caller-cache to its real cache time, or name it in --ignore-peers if it does not use Nacos';
  return {
    ...identity,
    source: hold.source,
    holdMs: Math.round(endsAt - from),
    reason: `${hold.reason}, but it still sent ${seconds(lastSentAt - from)} after the withdrawal`,
    advice: hold.source === 'cut-off' ? hold.advice : advice,
    outlasted: true,
    endsAt,
  };
}
