import { startApp, type JavaApp } from '../../lab/java.ts';
import { createPod } from '../../lab/network.ts';
import { injectInto } from './injected-pod.ts';

export const BUSY_PER_SECOND = 5;
export const RARE_PER_SECOND = 0.2;

export interface Caller {
  app: 'ribbon' | 'caller' | 'gateway' | 'dubbo';
  perSecond: number;
  /** The length of its cache cycle. The sidecar is never told this. */
  cacheMs: number;
  isInjected?: true;
  env?: Record<string, string>;
}

export interface Fleet {
  id: string;
  label: string;
  provider: 'provider' | 'dubbo';
  /** One JVM each, shared by all the cells that list it. */
  callers: Caller[];
}

const busy = { perSecond: BUSY_PER_SECOND };
const stock: Caller[] = [BUSY_PER_SECOND, RARE_PER_SECOND].flatMap((perSecond) => [
  { app: 'ribbon', perSecond, cacheMs: 30_000 },
  { app: 'caller', perSecond, cacheMs: 35_000 },
]);
const injected: Caller[] = [BUSY_PER_SECOND, RARE_PER_SECOND].flatMap((perSecond) =>
  (['ribbon', 'caller', 'gateway'] as const).map((app) => ({
    app,
    perSecond,
    cacheMs: 1000,
    isInjected: true,
  })),
);
const slow: Caller = {
  ...busy,
  app: 'caller',
  cacheMs: 60_000,
  env: { SPRING_CLOUD_LOADBALANCER_CACHE_TTL: '60s' },
};

export const FLEETS: Fleet[] = [
  { id: 'injected', label: 'Unmodified callers in injected pods', provider: 'provider', callers: injected },
  { id: 'stock', label: 'Callers that nobody injected', provider: 'provider', callers: stock },
  {
    id: 'slow',
    label: 'Injected callers and one 60 s cache',
    provider: 'provider',
    callers: [...injected.slice(0, 2), slow],
  },
  {
    id: 'dubbo',
    label: 'Dubbo 3 without Spring Boot',
    provider: 'dubbo',
    callers: [{ ...busy, app: 'dubbo', cacheMs: 5000 }],
  },
  { id: 'none', label: 'No callers', provider: 'provider', callers: [] },
];

export async function startCaller({ app, isInjected, env }: Caller, nacos: string): Promise<JavaApp> {
  const pod = createPod();
  const injected = isInjected && (await injectInto(pod, ['--grace-period', '80s']));
  return startApp(app, { nacos, pod, env: injected?.env ?? env });
}
