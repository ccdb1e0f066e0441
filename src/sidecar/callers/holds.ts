/** How long each caller may keep routing to an instance after it has left the subscribers' view. Pure. */
import { seconds } from '../../duration.ts';
import { DEFAULT_CACHE_MS, GRPC_DELIVERY_MS, UDP_DELIVERY_MS } from '../../model/grace-period.ts';

const OTHER_SDK_CACHE_MS = 10_000;

export type HoldSource = 'declared' | 'setting' | 'dubbo' | 'sdk' | 'default' | 'ack' | 'cut-off' | 'assumed';

export interface SubscriberKind {
  readonly agent: string;
  readonly isUdp: boolean;
  readonly isDubbo: boolean;
}

export interface Caller {
  readonly address: string;
  readonly subscriptions: readonly SubscriberKind[];
  /** It also calls a port whose service it does not subscribe to. */
  readonly polls?: boolean;
  readonly declaredMs?: number;
  readonly hasAcknowledged?: boolean;
  /** Its sidecar expects it to. That serves forecasts, and never ends a hold. */
  readonly willAcknowledge?: boolean;
  readonly lastSentAt?: number;
  /** Set when it may have heard of the withdrawal later than the others. */
  readonly informedAt?: number;
  /** Nacos has stopped listing it, so it may not hear of the withdrawal. `alive`: it has not simply gone. */
  readonly cutOff?: 'alive' | 'or-gone';
  /** The longest silence after which it has sent again. */
  readonly pauseMs?: number;
  /** How long its sidecar took to answer. */
  readonly answerMs?: number;
}

export interface Hold {
  readonly holdMs: number;
  readonly source: HoldSource;
  readonly reason: string;
  readonly advice?: string;
}

type Cache = Omit<Hold, 'holdMs'> & { readonly cacheMs: number };

const DUBBO: Cache = { cacheMs: 5_000, source: 'dubbo', reason: 'Dubbo may delay a notification by 5s' };
const OTHER_SDK = /^Nacos-(Go|Python|C|CPP|C\+\+|CSharp|Rust|Node|Nodejs|PHP)-Client\b/i;
const SPEED_UP = 'run `inject` on that caller, or give it the starter';

export function holdOf(caller: Caller, callerCacheMs: number | undefined): Hold {
  if (caller.hasAcknowledged) return { holdMs: 0, source: 'ack', reason: 'acknowledges the removal' };
  const { cacheMs, reason, ...rest } = cacheOf(caller, callerCacheMs);
  const isUdp = caller.subscriptions.some((subscription) => subscription.isUdp);
  if (caller.cutOff) {
    return {
      holdMs: Math.max(fullHoldMs(isUdp, callerCacheMs), deliveryMs(isUdp) + cacheMs),
      source: 'cut-off',
      reason: `its subscription has vanished, so it ${caller.cutOff === 'alive' ? 'is' : 'may be'} cut off from Nacos`,
      advice: "check that caller's connection to Nacos",
    };
  }
  return {
    holdMs: deliveryMs(isUdp) + cacheMs,
    reason: isUdp ? `${reason}, and a 1.x client may miss its push` : reason,
    ...(isUdp && { advice: 'move that caller to a Nacos 2+ client, or give it the starter' }),
    ...rest,
  };
}

/** The hold of a caller about which nothing is known. */
export function fullHoldMs(isUdp: boolean, callerCacheMs: number | undefined): number {
  return deliveryMs(isUdp) + (callerCacheMs ?? DEFAULT_CACHE_MS);
}

/** The hold for a caller that may exist but cannot be seen. */
export function assumedHold(why: string, isUdp: boolean, callerCacheMs: number | undefined): Hold {
  return {
    holdMs: fullHoldMs(isUdp, callerCacheMs),
    source: 'assumed',
    reason: why,
    advice: 'remove that cause, or set --caller-cache',
  };
}

function deliveryMs(isUdp: boolean): number {
  return isUdp ? UDP_DELIVERY_MS : GRPC_DELIVERY_MS;
}

function cacheOf({ declaredMs, subscriptions, polls }: Caller, callerCacheMs: number | undefined): Cache {
  if (declaredMs !== undefined) {
    // A pod declares one time for all its calls, and that rarely covers Dubbo's.
    if (declaredMs < DUBBO.cacheMs && subscriptions.some((subscription) => subscription.isDubbo))
      return DUBBO;
    return { cacheMs: declaredMs, source: 'declared', reason: `declares a ${seconds(declaredMs)} cache` };
  }
  if (callerCacheMs !== undefined) {
    return {
      cacheMs: callerCacheMs,
      source: 'setting',
      reason: `--caller-cache is ${seconds(callerCacheMs)}`,
    };
  }
  if (subscriptions.length === 0 || polls) {
    return {
      cacheMs: DEFAULT_CACHE_MS,
      source: 'default',
      reason: 'calls without subscribing, so it may poll Nacos',
      advice: 'name it in --ignore-peers if it does not find this pod through Nacos, or set --caller-cache',
    };
  }
  if (subscriptions.every((subscription) => subscription.isDubbo)) return DUBBO;
  if (subscriptions.every((subscription) => subscription.isDubbo || OTHER_SDK.test(subscription.agent))) {
    return {
      cacheMs: OTHER_SDK_CACHE_MS,
      source: 'sdk',
      reason: 'its SDK follows pushes, but a gateway may apply them 10s later',
      advice: 'give that caller a sidecar with --own-cache',
    };
  }
  return {
    cacheMs: DEFAULT_CACHE_MS,
    source: 'default',
    reason: 'Spring Cloud LoadBalancer keeps an instance for 35s',
    advice: SPEED_UP,
  };
}
