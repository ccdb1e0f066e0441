import { startApp } from '../lab/java.ts';
import { startPodSidecar } from '../lab/pod-sidecar.ts';
import { attachStarter } from '../lab/java-starter.ts';

export const BUSY_PER_SECOND = 5;
export const RARE_PER_SECOND = 0.2;

export interface Caller {
  app: 'ribbon' | 'caller' | 'gateway' | 'dubbo';
  perSecond: number;
  /** The length of its cache cycle. The sidecar is never told this. */
  cacheMs: number;
  speedUp?: 'declared' | 'starter';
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
const spedUp = (speedUp: Caller['speedUp']): Caller[] =>
  (['ribbon', 'caller', 'gateway'] as const).map((app) => ({ ...busy, app, cacheMs: 1000, speedUp }));
const short = spedUp('declared');
const slow: Caller = {
  ...busy,
  app: 'caller',
  cacheMs: 60_000,
  env: { SPRING_CLOUD_LOADBALANCER_CACHE_TTL: '60s' },
};

export const FLEETS: Fleet[] = [
  { id: 'stock', label: 'Stock Ribbon and LoadBalancer', provider: 'provider', callers: stock },
  { id: 'short', label: 'The starter and a declared cache', provider: 'provider', callers: short },
  { id: 'starter', label: 'The starter', provider: 'provider', callers: spedUp('starter') },
  {
    id: 'slow',
    label: 'Fast callers and one 60 s cache',
    provider: 'provider',
    callers: [...short.slice(0, 2), slow],
  },
  { id: 'dubbo', label: 'Dubbo 3', provider: 'dubbo', callers: [{ ...busy, app: 'dubbo', cacheMs: 5000 }] },
  { id: 'none', label: 'No callers', provider: 'provider', callers: [] },
];

export async function startCaller({ app, speedUp, env }: Caller, nacos: string) {
  const started = await startApp(app, { nacos, env: speedUp ? (await attachStarter()).env : env });
  if (speedUp === 'declared') await startPodSidecar(started.pod, ['--caller-only', '--own-cache', '1s']);
  return started;
}
