/** Asks one sidecar, through the API server's proxy. That takes `get` on pods/proxy, and can stop nothing. */
import type { V1Pod } from '@kubernetes/client-node';
import * as v from 'valibot';
import { DEFAULT_SIDECAR_PORT } from '../../address.ts';
import { messageOf } from '../../errors.ts';
import { SIDECAR_NAME } from '../../manifest/workload/sidecar.ts';
import type { PlacedContainer } from '../../manifest/workload/workload.ts';
import { POD_UID_HEADER } from '../../server/pod-uid.ts';
import { pathOf, statusOf, type Api } from '../api.ts';

const METRICS_TIMEOUT_MS = 2_000;
const MAX_REPLY_BYTES = 4 * 2 ** 20;

const Caller = v.object({
  address: v.string(),
  agent: v.optional(v.string()),
  holdMs: v.number(),
  reason: v.string(),
  advice: v.optional(v.string()),
});

const Plan = v.object({
  version: v.optional(v.string()),
  admitted: v.optional(v.boolean()),
  reason: v.optional(v.string()),
  outcome: v.optional(v.string()),
  heldMs: v.number(),
  fits: v.boolean(),
  registrationCount: v.number(),
  registrations: v.optional(v.array(v.object({ enabled: v.boolean() })), []),
  callers: v.optional(v.array(Caller), []),
  warnings: v.optional(v.array(v.string()), []),
  nacos: v.object({ access: v.optional(v.string()) }),
});

export type Plan = v.InferOutput<typeof Plan>;

export interface Answer {
  readonly plan?: Plan;
  /** Why there is no plan, or only the part of one that the metrics give. */
  readonly trouble?: string;
}

export async function ask(
  api: Api,
  pod: V1Pod,
  sidecar: PlacedContainer,
  timeoutMs: number,
): Promise<Answer> {
  const { name = '', namespace, uid = '' } = pod.metadata ?? {};
  const port = sidecar.ports.find((each) => each.name === SIDECAR_NAME) ?? sidecar.ports[0];
  const target = `${encodeURIComponent(name)}:${port?.containerPort ?? DEFAULT_SIDECAR_PORT}`;
  const proxy = pathOf(`pods/${target}/proxy`, namespace);
  const maxBytes = MAX_REPLY_BYTES;
  const metricsMs = Math.min(timeoutMs, METRICS_TIMEOUT_MS);
  let metrics: Promise<Plan | undefined> | undefined;
  const askMetrics = (): Promise<Plan | undefined> =>
    (metrics ??= api
      .text(`${proxy}/metrics`, { timeoutMs: metricsMs, maxBytes })
      .then(fromMetrics, () => undefined));
  // Begun while the plan is still awaited, so that a silent pod costs one timeout.
  const timer = setTimeout(() => void askMetrics(), timeoutMs - metricsMs);
  try {
    const headers = { [POD_UID_HEADER]: uid };
    const parsed = v.safeParse(Plan, await api.json(`${proxy}/plan`, { headers, timeoutMs, maxBytes }));
    return parsed.success ? { plan: parsed.output } : { trouble: 'its answer is no plan' };
  } catch (error) {
    if (messageOf(error).includes('pods/proxy')) return { trouble: 'you need the right to get pods/proxy' };
    const trouble =
      statusOf(error) === 403 ? 'its sidecar shows only its metrics: upgrade it' : messageOf(error);
    return { plan: await askMetrics(), trouble };
  } finally {
    clearTimeout(timer);
  }
}

/** For an earlier release, and for a sidecar whose plan is waiting for Nacos. */
function fromMetrics(text: string): Plan | undefined {
  const gauge = (name: string): number =>
    Number(new RegExp(`^nacos_prestop_${name} (\\S+)$`, 'm').exec(text)?.[1]);
  const current = (name: string): string | undefined =>
    new RegExp(`^nacos_prestop_${name}\\{\\w+="([\\w-]+)"\\} 1$`, 'm').exec(text)?.[1];
  const parsed = v.safeParse(Plan, {
    admitted: current('out') === undefined,
    reason: current('out'),
    heldMs: gauge('expected_hold_seconds') * 1000,
    fits: gauge('hold_fits') === 1,
    registrationCount: gauge('registrations'),
    nacos: { access: current('nacos_access') },
  });
  return parsed.success ? parsed.output : undefined;
}
