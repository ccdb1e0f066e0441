import * as v from 'valibot';
import { parseJson } from '../http.ts';
import type { Lifecycle } from '../shutdown/lifecycle.ts';
import { DEFAULT_GROUP, PUBLIC_NAMESPACE } from '../model/names.ts';
import type { Metrics } from './metrics.ts';

export interface Incoming {
  readonly source: string;
  readonly body: string;
}

export interface Outgoing {
  readonly status: number;
  /** An object is sent as JSON. */
  readonly body?: object | string;
  readonly contentType?: string;
}

export interface Route {
  readonly method: 'GET' | 'POST';
  readonly needsTrust?: true;
  readonly handle: (request: Incoming) => Outgoing | Promise<Outgoing>;
}

const orDefault = (fallback: string): v.GenericSchema<string | null | undefined, string> =>
  v.pipe(
    v.nullish(v.string()),
    v.transform((name) => name || fallback),
  );

const Acknowledgement = v.object({
  service: v.string(),
  group: orDefault(DEFAULT_GROUP),
  namespace: orDefault(PUBLIC_NAMESPACE),
  ip: v.string(),
  port: v.pipe(v.union([v.number(), v.string()]), v.transform(Number), v.integer()),
});

const ok = (body: object): Outgoing => ({ status: 200, body });
export const refusal = (status: number, error: string): Outgoing => ({ status, body: { error } });

export function routesFor(
  lifecycle: Lifecycle,
  metrics: Metrics,
  ownCacheMs: number | undefined,
): Map<string, Route> {
  function acknowledge({ source, body }: Incoming): Outgoing {
    const parsed = v.safeParse(Acknowledgement, parseJson(body));
    if (!parsed.success) return refusal(400, 'send JSON with service, group, namespace, ip and port');
    if (lifecycle.acknowledge(source, parsed.output)) return { status: 204 };
    return refusal(409, 'no shutdown of that instance is running');
  }

  const routes: Record<string, Route> = {
    '/prestop': { method: 'GET', needsTrust: true, handle: async () => ok(await lifecycle.hook()) },
    '/plan': { method: 'GET', needsTrust: true, handle: async () => ok(await lifecycle.plan()) },
    '/startup': { method: 'GET', needsTrust: true, handle: () => ok({}) },
    '/healthz': { method: 'GET', handle: () => ok({}) },
    '/state': { method: 'GET', handle: () => ok({ state: lifecycle.state }) },
    '/ready': {
      method: 'GET',
      handle: () => (lifecycle.isReady ? ok({}) : refusal(503, 'the app has not registered in Nacos yet')),
    },
    '/metrics': {
      method: 'GET',
      handle: async () => ({
        status: 200,
        body: await metrics.render(lifecycle),
        contentType: metrics.contentType,
      }),
    },
    '/caller': {
      method: 'GET',
      handle: () =>
        ownCacheMs === undefined ? refusal(404, '--own-cache is not set') : ok({ cacheMs: ownCacheMs }),
    },
    '/ack': { method: 'POST', handle: acknowledge },
  };
  return new Map(Object.entries(routes));
}
