import type { IncomingHttpHeaders } from 'node:http';
import * as v from 'valibot';
import manifest from '../../package.json' with { type: 'json' };
import { parseJson } from '../json.ts';
import type { AppReport } from '../model/app-report.ts';
import { DEFAULT_GROUP, PUBLIC_NAMESPACE } from '../model/names.ts';
import { forecast, type Forecast } from '../sidecar/forecast.ts';
import type { Sidecar } from '../sidecar/sidecar.ts';
import type { PublicState } from '../sidecar/state.ts';
import type { Metrics } from './metrics.ts';
import { ASKER_HEADER, LOOP_DETECTED, PollerListBody } from './neighbours.ts';

/** More would not fit the answer that an asker reads. */
const MAX_EXCEPTIONS = 20;

const LONG_POLL_MS = 25_000;

/** The answer of `GET /plan`. */
export type Plan = Forecast & PublicState & { readonly version: string };

export interface RouteRequest {
  readonly source: string;
  readonly headers: IncomingHttpHeaders;
  readonly query: URLSearchParams;
  readonly body: string;
}

export interface RouteReply {
  readonly status: number;
  /** An object is sent as JSON. */
  readonly body?: object | string;
  readonly contentType?: string;
  readonly etag?: string;
}

export interface Route {
  readonly method: 'GET' | 'POST';
  readonly needsTrust?: true;
  /** A request that names this pod uid needs no other trust. */
  readonly opensTo?: string;
  readonly handle: (request: RouteRequest) => RouteReply | Promise<RouteReply>;
}

const orDefault = (fallback: string): v.GenericSchema<string | null | undefined, string> =>
  v.pipe(
    // Without a default here, a missing key would skip the transform.
    v.nullish(v.string(), ''),
    v.transform((name) => name || fallback),
  );

const Acknowledgement = v.object({
  service: v.string(),
  group: orDefault(DEFAULT_GROUP),
  namespace: orDefault(PUBLIC_NAMESPACE),
  ip: v.string(),
  port: v.pipe(v.union([v.number(), v.string()]), v.transform(Number), v.integer()),
});

const ok = (body: object): RouteReply => ({ status: 200, body });
export const refusal = (status: number, error: string): RouteReply => ({ status, body: { error } });

export interface RouteOptions {
  readonly ownCacheMs?: number;
  /** Other apps may use the pod's address. */
  readonly isShared: boolean;
  /** What this sidecar calls itself when it asks others. */
  readonly ownId: string;
  readonly podUid?: string;
  readonly appReport: () => AppReport | undefined;
  readonly onProbe: (source: string) => void;
}

export function routesFor(sidecar: Sidecar, metrics: Metrics, options: RouteOptions): Map<string, Route> {
  function declare({ headers }: RouteRequest): RouteReply {
    const { ownCacheMs, isShared, ownId } = options;
    if (headers[ASKER_HEADER] === ownId) return refusal(LOOP_DETECTED, 'this sidecar has asked itself');
    const { acknowledges, silentFor = [] } = options.appReport() ?? {};
    const about = {
      shared: isShared || undefined,
      acknowledgesExcept: acknowledges && silentFor.length <= MAX_EXCEPTIONS ? silentFor : undefined,
    };
    if (ownCacheMs === undefined) return { status: 404, body: { error: '--own-cache is not set', ...about } };
    return ok({ cacheMs: ownCacheMs, ...about });
  }

  async function swapPollers({ body }: RouteRequest): Promise<RouteReply> {
    const theirs = parseJson(body);
    if (!v.is(PollerListBody, theirs))
      return refusal(400, 'send JSON with service, group, namespace and pollers');
    const ours = await sidecar.known.callers.answerSibling(theirs);
    return ours ? ok(ours) : refusal(404, 'this pod has no such service');
  }

  let forecasting: Promise<Forecast> | undefined;
  async function plan(): Promise<Plan> {
    forecasting ??= forecast(sidecar.known).finally(() => (forecasting = undefined));
    const result = await forecasting;
    return { version: manifest.version, ...sidecar.publicState, ...result };
  }

  function ready(): RouteReply {
    const why = sidecar.whyUnready;
    return why === undefined ? ok({}) : refusal(503, why);
  }

  /** With `unless`, waits for a change, so that an app hears of it at once and need not poll. */
  async function awaitState({ query }: RouteRequest): Promise<RouteReply> {
    const etag = (): string => `"${Object.values(sidecar.publicState).join('-')}"`;
    const giveUpAt = performance.now() + LONG_POLL_MS;
    while (etag() === query.get('unless') && performance.now() < giveUpAt)
      await sidecar.changed.wait(giveUpAt - performance.now());
    return { ...ok(sidecar.publicState), etag: etag() };
  }

  async function goOffline(): Promise<RouteReply> {
    const report = await sidecar.goOffline();
    return report ? ok(report) : refusal(409, 'the pod is stopping, or has been put back');
  }

  function probed(answer: () => RouteReply): Route['handle'] {
    return ({ source, headers }) => {
      if (headers['user-agent']?.startsWith('kube-probe/')) options.onProbe(source);
      return answer();
    };
  }

  function acknowledge({ source, body }: RouteRequest): RouteReply {
    const parsed = v.safeParse(Acknowledgement, parseJson(body));
    if (!parsed.success) return refusal(400, 'send JSON with service, group, namespace, ip and port');
    if (sidecar.acknowledge(source, parsed.output)) return { status: 204 };
    return refusal(409, 'no shutdown of that instance is running');
  }

  const routes: Record<string, Route> = {
    '/prestop': { method: 'GET', needsTrust: true, handle: async () => ok(await sidecar.hook()) },
    '/plan': {
      method: 'GET',
      needsTrust: true,
      opensTo: options.podUid,
      handle: async () => ok(await plan()),
    },
    '/startup': { method: 'GET', needsTrust: true, handle: probed(() => ok({})) },
    '/healthz': { method: 'GET', handle: probed(() => ok({})) },
    '/state': { method: 'GET', handle: awaitState },
    '/sibling': { method: 'GET', handle: async () => ok(await sidecar.asSibling()) },
    '/offline': { method: 'POST', needsTrust: true, handle: goOffline },
    '/online': {
      method: 'POST',
      needsTrust: true,
      handle: () => (sidecar.goOnline() ? ok(sidecar.publicState) : refusal(409, 'the pod is stopping')),
    },
    '/ready': { method: 'GET', handle: probed(ready) },
    '/metrics': {
      method: 'GET',
      handle: async () => ({
        status: 200,
        body: await metrics.render(sidecar),
        contentType: metrics.contentType,
      }),
    },
    '/caller': { method: 'GET', handle: declare },
    '/pollers': { method: 'POST', handle: swapPollers },
    '/ack': { method: 'POST', handle: acknowledge },
  };
  return new Map(Object.entries(routes));
}
