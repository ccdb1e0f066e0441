/** All that `status` reads from a cluster. */
import type { V1Namespace, V1Pod, V1PodDisruptionBudget } from '@kubernetes/client-node';
import pLimit from 'p-limit';
import { sidecarOf } from '../admission/select.ts';
import { allowing, ApiError, pathOf, type Api } from '../api.ts';
import { containerStatusesOf, isLive, LABEL, ownAddressesOf } from '../pods.ts';
import { pastVerdicts, type PastVerdict } from '../verdicts/events.ts';
import { ask, type Answer } from './ask.ts';

/** A plan mostly waits. Each one also reads from Nacos, which is why there is a limit. */
const PODS_AT_ONCE = 250;

export interface Survey {
  /** Unset for the whole cluster. */
  readonly namespace?: string;
  readonly pods: readonly V1Pod[];
  readonly answers: ReadonlyMap<V1Pod, Answer>;
  readonly podAt: ReadonlyMap<string, V1Pod>;
  /** Unset if the user may not read namespaces. */
  readonly labelled?: ReadonlySet<string>;
  readonly budgets: readonly V1PodDisruptionBudget[];
  readonly verdicts: readonly PastVerdict[];
  /** What the user's rights leave out. */
  readonly notes: readonly string[];
}

export interface SurveyOptions {
  readonly namespace?: string;
  readonly timeoutMs: number;
  readonly onProgress: (asked: number, total: number) => void;
}

export async function survey(api: Api, options: SurveyOptions): Promise<Survey> {
  const notes: string[] = [];
  const ifAllowed = async <T>(what: string, reading: Promise<T>): Promise<T | undefined> => {
    const result = await reading.catch(allowing(403));
    if (result === undefined) notes.push(`you may not read ${what}`);
    return result;
  };
  let { namespace } = options;
  let all = namespace === undefined ? await ifAllowed('the pods of all namespaces', podsIn(api)) : undefined;
  if (!all) {
    namespace ??= api.config.getContextObject(api.config.currentContext)?.namespace ?? 'default';
    all = await podsIn(api, namespace);
  }
  const pods = all.filter(isLive);
  const budgetsPath = pathOf('poddisruptionbudgets', namespace, 'apis/policy/v1');
  const [answers, labelled, budgets = [], verdicts = []] = await Promise.all([
    askAll(api, pods, options),
    ifAllowed('namespaces, so their labels are not known', labelledAmong(api, namespace)),
    ifAllowed('PodDisruptionBudgets', api.list<V1PodDisruptionBudget>(budgetsPath)),
    ifAllowed('Events, so recent outcomes are missing', pastVerdicts(api, namespace)),
  ]);

  const index = (some: V1Pod[]): Map<string, V1Pod> =>
    new Map(some.flatMap((pod) => ownAddressesOf(pod).map((address) => [address, pod] as const)));
  let podAt = index(all);
  const callers = [...answers.values()].flatMap(({ plan }) => plan?.callers ?? []);
  if (
    options.namespace !== undefined &&
    callers.some(({ address }) => address !== 'unknown' && !podAt.has(address))
  )
    podAt = index(
      (await ifAllowed('the pods of other namespaces, so their callers have no name', podsIn(api))) ?? all,
    );
  return { namespace, pods, answers, podAt, labelled, budgets, verdicts, notes };
}

async function podsIn(api: Api, namespace?: string): Promise<V1Pod[]> {
  const pods: V1Pod[] = [];
  // They are half of a pod's size.
  await api.each<V1Pod>(
    pathOf('pods', namespace),
    ({ metadata: { managedFields: _, ...metadata } = {}, ...pod }) => pods.push({ ...pod, metadata }),
  );
  return pods;
}

async function labelledAmong(api: Api, only: string | undefined): Promise<Set<string>> {
  const path = pathOf('namespaces');
  const namespaces =
    only === undefined
      ? await api.list<V1Namespace>(path)
      : [await api.json<V1Namespace>(`${path}/${encodeURIComponent(only)}`).catch(allowing(404))];
  if (namespaces.includes(undefined)) throw new ApiError(404, `there is no namespace ${only}`);
  return new Set(
    namespaces.flatMap((each) =>
      each?.metadata?.labels?.[LABEL] === 'enabled' ? [each.metadata.name ?? ''] : [],
    ),
  );
}

async function askAll(api: Api, pods: readonly V1Pod[], options: SurveyOptions): Promise<Map<V1Pod, Answer>> {
  const answers = new Map<V1Pod, Answer>();
  const sidecars = pods.flatMap((pod) => {
    const sidecar = sidecarOf(pod);
    return sidecar ? [{ pod, sidecar }] : [];
  });
  options.onProgress(0, sidecars.length);
  await pLimit(PODS_AT_ONCE).map(sidecars, async ({ pod, sidecar }) => {
    const runs = containerStatusesOf(pod).some(({ name, state }) => name === sidecar.name && state?.running);
    answers.set(
      pod,
      runs ? await ask(api, pod, sidecar, options.timeoutMs) : { trouble: 'its sidecar is not running' },
    );
    options.onProgress(answers.size, sidecars.length);
  });
  return answers;
}
