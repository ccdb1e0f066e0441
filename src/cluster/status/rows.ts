/** One row for each workload. Pure. */
import type { V1Pod } from '@kubernetes/client-node';
import { groupBy } from '../../collections.ts';
import { appsOf, registersNothing, usesNacos } from '../../manifest/workload/container-config.ts';
import { NO_SURROUNDINGS } from '../../manifest/workload/surroundings.ts';
import { readableWorkloadOf, sidecarOf } from '../admission/select.ts';
import { isReady, keyOf, ownerOf, type Owner } from '../pods.ts';
import { protectionOf } from '../protection.ts';
import type { PastVerdict } from '../verdicts/events.ts';
import type { Plan } from './ask.ts';
import { drainOf, type Drain } from './drain.ts';
import type { Survey } from './survey.ts';

export interface Row extends Owner {
  readonly pods: number;
  readonly protectedPods: number;
  readonly protected: 'yes' | 'partly' | 'no' | 'not needed';
  /** Why some pod has no sidecar. */
  readonly why?: string;
  readonly versions: readonly string[];
  readonly nacos?: string;
  readonly holdMs?: number;
  readonly fits?: boolean;
  readonly out: readonly { readonly pod: string; readonly reason: string }[];
  readonly drain?: Drain;
  readonly recent: readonly Pick<PastVerdict, 'outcome' | 'heldMs' | 'at' | 'message'>[];
  /** Whether stopping its pods would lose requests. Null if that is not known. */
  readonly losesRequests: boolean | null;
  readonly problems: readonly string[];
}

/** Leaves out workloads with no sign of Nacos, unless their namespace is labelled or was asked for. */
export function rowsOf(survey: Survey): Row[] {
  const plans = [...survey.answers.values()].flatMap(({ plan }) => plan ?? []);
  const subscribers = new Set(
    plans.flatMap(({ callers }) => callers.map(({ address, agent }) => agent && survey.podAt.get(address))),
  );
  const subscriberKeys = new Set([...subscribers].map((pod) => pod && keyOf(ownerOf(pod))));
  const verdicts = groupBy(survey.verdicts, ({ owner }) => keyOf(owner));
  return [...groupBy(survey.pods, (pod) => keyOf(ownerOf(pod)))]
    .sort(([one], [other]) => one.localeCompare(other))
    .flatMap(([key, pods]) => rowOf(pods, survey, subscriberKeys.has(key), verdicts.get(key) ?? []) ?? []);
}

function rowOf(
  pods: readonly V1Pod[],
  survey: Survey,
  subscribes: boolean,
  verdicts: readonly PastVerdict[],
): Row | undefined {
  const owner = ownerOf(pods[0] ?? {});
  const covered = pods.filter((pod) => survey.answers.has(pod));
  const bare = pods.find((pod) => !survey.answers.has(pod));
  const isLabelled = survey.labelled?.has(owner.namespace) ?? covered.length > 0;
  const gap = bare && gapOf(bare, isLabelled, subscribes || covered.length > 0);
  if (gap && !gap.usesNacos && !isLabelled && survey.namespace === undefined) return undefined;

  const answers = covered.map((pod) => ({ pod, name: pod.metadata?.name ?? '', ...survey.answers.get(pod) }));
  const planned = answers.flatMap(({ plan, ...rest }) => (plan ? [{ ...rest, plan }] : []));
  const out = planned.flatMap(({ name, plan }) => {
    const reason = whyOut(plan);
    return reason === undefined ? [] : [{ pod: name, reason }];
  });
  const serving = planned.filter(({ plan }) => plan.registrationCount > 0 && whyOut(plan) === undefined);
  // A pod that is still starting has nothing to lose yet.
  const atStake = planned.filter((each) => isReady(each.pod) || serving.includes(each));
  const faults = atStake.flatMap(({ pod, plan }) => faultOf(pod, plan) ?? []);
  const isUnknown = answers.some(
    ({ pod, plan }) => plan?.nacos.access === undefined && pod.status?.phase === 'Running',
  );
  const losesOnStop = faults.length > 0 || gap?.losesRequests === true;
  const drain = losesOnStop
    ? 'unsafe'
    : isUnknown
      ? 'unknown'
      : drainOf(
          owner,
          serving.map(({ pod }) => pod),
          survey.budgets,
        );
  const troubles = [
    ...groupBy(
      answers.filter(({ trouble }) => trouble),
      ({ trouble }) => trouble,
    ),
  ];
  const accesses = planned.flatMap(({ plan }) => plan.nacos.access ?? []);
  const holds = atStake.map(({ plan }) => plan.heldMs);

  return {
    ...owner,
    pods: pods.length,
    protectedPods: covered.length,
    protected: !gap ? 'yes' : covered.length > 0 ? 'partly' : gap.isNeeded ? 'no' : 'not needed',
    why: gap?.why,
    versions: [...new Set(answers.map(({ pod, plan }) => plan?.version ?? tagOf(pod)))].sort(),
    nacos: accesses.find((access) => access !== 'ok') ?? accesses[0],
    holdMs: holds.length > 0 ? Math.max(...holds) : undefined,
    fits: holds.length > 0 ? atStake.every(({ plan }) => plan.fits) : undefined,
    out,
    drain: covered.length > 0 || losesOnStop ? drain : undefined,
    recent: verdicts.map(({ outcome, heldMs, at, message }) => ({ outcome, heldMs, at, message })),
    losesRequests: drain === 'unknown' ? null : drain === 'unsafe',
    problems: [
      ...new Set(faults),
      ...(drain === 'unsafe' && !losesOnStop
        ? [
            'a drain of one node would stop all its instances: run two, on two nodes or with a PodDisruptionBudget',
          ]
        : []),
      ...troubles.map(([trouble, [first, ...more]]) => {
        return `no plan from ${first.name}${more.length > 0 ? ` and ${more.length} more` : ''}: ${trouble}`;
      }),
    ],
  };
}

/** What it means that this pod has no sidecar. */
function gapOf(
  pod: V1Pod,
  isLabelled: boolean,
  isKnownClient: boolean,
): { why?: string; usesNacos: boolean; isNeeded: boolean; losesRequests: boolean } {
  const { result, why } = protectionOf(pod, isLabelled);
  const workload = readableWorkloadOf(pod);
  const apps = workload ? appsOf(workload, NO_SURROUNDINGS) : [];
  const isNeeded = result !== 'not-needed';
  const uses = isNeeded && (isKnownClient || apps.some(usesNacos));
  // In a labelled namespace, an app with all its settings in the image is expected.
  const mayRegister = uses || result === 'missed' || result === 'refused';
  return { why, usesNacos: uses, isNeeded, losesRequests: mayRegister && !apps.some(registersNothing) };
}

function whyOut({ admitted, reason, registrations }: Plan): string | undefined {
  if (admitted === false) return reason ?? 'not admitted';
  return registrations.some(({ enabled }) => !enabled) ? 'disabled' : undefined;
}

function faultOf(
  pod: V1Pod,
  { nacos, fits, outcome = 'clean', warnings, registrationCount }: Plan,
): string | undefined {
  const [warning] = warnings;
  if (nacos.access !== undefined && nacos.access !== 'ok')
    return `it could not leave Nacos: ${warning ?? nacos.access}`;
  if (!fits) return warning ?? 'its hold does not fit its grace period';
  // A last instance waits for its replacement, which is a question for the drain.
  if (outcome !== 'clean' && outcome !== 'emptied')
    return `a shutdown would end ${outcome}: ${warning ?? "see the sidecar's log"}`;
  const hasHook = pod.spec?.containers.some(({ lifecycle }) => lifecycle?.preStop);
  return hasHook || registrationCount === 0 ? undefined : 'it has the sidecar but no preStop hook';
}

function tagOf(pod: V1Pod): string {
  return /:([\w.-]+)(@|$)/.exec(sidecarOf(pod)?.image ?? '')?.[1]?.slice(0, 20) ?? 'unknown';
}
