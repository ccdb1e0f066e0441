/** Puts together what is known about one address. Pure. */
import { DEFAULT_CACHE_MS, GRPC_DELIVERY_MS } from '../../model/grace-period.ts';
import { serviceKey } from '../../model/names.ts';
import type { Registration } from '../../model/ports.ts';
import type { Registrations } from '../registrations.ts';
import type { Heard } from './declarations.ts';
import type { Caller } from './holds.ts';
import { appsIn, type Subscription } from './subscribers.ts';

export interface Evidence {
  readonly address: string;
  readonly subscriptions: readonly Subscription[];
  /** The ports that it calls without a subscription that leads there. */
  readonly polledPorts: readonly number[];
  readonly lastSentAt?: number;
  readonly isConnected: boolean;
  readonly isRelay: boolean;
  readonly heard: Heard;
}

/** What a running shutdown adds. */
export interface HoldProgress {
  readonly confirmedAt: number;
  readonly hasAcknowledged: (address: string, registration: Registration) => boolean;
}

/** Undefined if it is known to have gone. */
export function profileOf(
  evidence: Evidence,
  registrations: Registrations,
  progress?: HoldProgress,
): Caller | undefined {
  const { address, subscriptions, polledPorts, lastSentAt = -Infinity, heard } = evidence;
  const missing = subscriptions.filter(({ missingSince }) => missingSince !== undefined);
  const isListed = missing.length < subscriptions.length;
  const hasEnded =
    heard.hasSidecar === true &&
    !isListed &&
    lastSentAt <= (heard.silentSince ?? -Infinity) &&
    heard.silentSince !== undefined;
  const hasGone = hasEnded && !evidence.isConnected;
  // Its subscription, its sidecar and its connections have all ended, so its pod has.
  if (
    hasGone &&
    subscriptions.length > 0 &&
    polledPorts.length === 0 &&
    heard.cacheMs === undefined &&
    !heard.isShared
  )
    return undefined;

  const mayVouch = speaksForAddress(evidence);
  // A sidecar that has fallen silent keeps its word only if its app has gone with it.
  const keepsWord = heard.silentSince === undefined || hasEnded || (heard.cacheMs ?? 0) > DEFAULT_CACHE_MS;
  const used = [
    ...subscriptions.flatMap(({ service }) => registrations.of(service)),
    ...polledPorts.flatMap((port) => registrations.leadingTo(port)),
  ];
  const isExplained = polledPorts.every((port) => registrations.leadingTo(port).length > 0);
  const heardBy = (progress?.confirmedAt ?? Infinity) + GRPC_DELIVERY_MS;
  const unheard = hasGone ? [] : missing.filter(({ seenAt }) => seenAt < heardBy);
  const isAlive = ({ isSurelyMissing, missingSince = Infinity }: Subscription): boolean =>
    isSurelyMissing === true && !isListed && (evidence.isConnected || lastSentAt > missingSince);
  const isLong = (heard.cacheMs ?? 0) > DEFAULT_CACHE_MS;
  return {
    address,
    subscriptions: subscriptions.flatMap(({ service, rows }) => {
      const isDubbo = registrations.of(service).every((each) => registrations.isDubbo(each));
      return rows.map(({ agent, isUdp }) => ({ agent, isUdp, isDubbo }));
    }),
    polls: polledPorts.length > 0,
    declaredMs: keepsWord && (mayVouch || isLong) ? heard.cacheMs : undefined,
    hasAcknowledged:
      mayVouch &&
      isExplained &&
      used.length > 0 &&
      used.every((each) => progress?.hasAcknowledged(address, each)),
    willAcknowledge:
      mayVouch &&
      heard.silentSince === undefined &&
      polledPorts.length === 0 &&
      missing.length === 0 &&
      subscriptions.every(({ service }) => heard.acknowledgesExcept?.includes(service.service) === false),
    lastSentAt: evidence.lastSentAt,
    answerMs: heard.silentSince === undefined ? heard.answerMs : undefined,
    informedAt: subscriptions.reduce(
      (latest, each) => Math.max(latest, each.returnedAt ?? -Infinity),
      -Infinity,
    ),
    cutOff: unheard.length === 0 ? undefined : unheard.some(isAlive) ? 'alive' : 'or-gone',
  };
}

export function subscribesTo(
  subscriptions: readonly Subscription[],
  registrations: readonly Registration[],
): boolean {
  if (subscriptions.length === 0) return false;
  const keys = new Set(subscriptions.map(({ service }) => serviceKey(service)));
  return registrations.some((registration) => keys.has(serviceKey(registration)));
}

/** One app cannot speak for the others behind its address. */
function speaksForAddress({ subscriptions, isRelay, heard }: Evidence): boolean {
  if (isRelay || heard.isItself || subscriptions.some(({ rows }) => appsIn(rows) > 1)) return false;
  if (!heard.isShared || subscriptions.length === 0) return !heard.isShared;
  // On a host, only Nacos's own list of clients shows that the app is alone.
  const rows = subscriptions.flatMap((subscription) => subscription.rows);
  return rows.every(({ clients }) => clients !== undefined && clients.length > 0) && appsIn(rows) === 1;
}
