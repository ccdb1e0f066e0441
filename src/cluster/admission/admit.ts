/** The webhook's end of the planner: a pod in, and the changed pod or a reason out. */
import type { V1Pod } from '@kubernetes/client-node';
import { InvalidField, Refusal } from '../../manifest/errors.ts';
import { planInjection } from '../../manifest/plan/plan.ts';
import { RECORD_PATH } from '../../manifest/plan/record.ts';
import { isNamed, listAt, valueAt, withValue } from '../../manifest/values.ts';
import { equivalentOf, type ContainerConfig } from '../../manifest/workload/container-config.ts';
import type { Variable } from '../../manifest/workload/pod-template.ts';
import { FILL_NAME } from '../../manifest/workload/shared-dir.ts';
import { findSidecar, SIDECAR_NAME } from '../../manifest/workload/sidecar.ts';
import { NO_SURROUNDINGS, type Surroundings } from '../../manifest/workload/surroundings.ts';
import type { Workload } from '../../manifest/workload/workload.ts';
import { toggle, UsageError } from '../../settings/parse.ts';
import { variableOf } from '../../settings/settings.ts';
import { choicesIn, inAnnotations, optionsOf, read, secretName, type Choices } from './annotations.ts';
import { isHookReplaceable } from './old-hook.ts';
import { withResources } from './resources.ts';
import { appOf, optsOut, whyNotNeeded, workloadOf } from './select.ts';

export const RESULTS = ['injected', 'present', 'not-needed', 'opted-out', 'refused'] as const;

export interface Admission {
  readonly result: (typeof RESULTS)[number];
  /** Set when the pod is changed. */
  readonly pod?: unknown;
  /** Why a pod gets no sidecar. */
  readonly why?: string;
  readonly notes?: readonly string[];
}

const LOGIN = ['username', 'password', 'accessKey', 'secretKey'] as const;

export function admit(
  pod: V1Pod,
  defaults: Choices,
  surroundings: Surroundings = NO_SURROUNDINGS,
): Admission {
  try {
    const workload = workloadOf(pod);
    if (findSidecar(workload)) return { result: 'present', pod: repaired(pod) };
    if (optsOut(workload)) return { result: 'opted-out', why: 'it has opted out' };
    const why = whyNotNeeded(pod, workload);
    return why ? { result: 'not-needed', why } : inject(workload, defaults, surroundings);
  } catch (error) {
    if (!(error instanceof Refusal || error instanceof UsageError || error instanceof InvalidField))
      throw error;
    return { result: 'refused', why: inAnnotations(error.message) };
  }
}

function inject(workload: Workload, defaults: Choices, surroundings: Surroundings): Admission {
  const own = choicesIn(workload.pod.metadata.annotations);
  read(own, 'inject', toggle);
  const app = appOf(workload, surroundings, own.container ?? defaults.container);
  const choices = { ...defaultsFor(app, own, defaults), ...own };
  const options = optionsOf(choices);
  if (app.container.lifecycle?.preStop && !(options.replaceHook ?? isHookReplaceable(app))) {
    throw new Refusal(
      `container ${app.container.name} has a preStop hook of its own: remove it, or pass --replace-hook: "true"`,
    );
  }
  const notes: string[] = [];
  const planned = planInjection(
    workload,
    surroundings,
    {
      ...options,
      given: [...loginFrom(read(choices, 'login-secret', secretName)), ...options.given],
      workloads: [workload.name],
      container: app.container.name,
      replaceHook: true,
    },
    (note) => notes.push(inAnnotations(note)),
  );
  if (typeof planned === 'string') throw new Refusal(planned);
  return { result: 'injected', pod: withOwnChoices(planned.value, choices), notes };
}

/** An app that names its own Nacos or login keeps them: a withdrawal from another registry protects nothing. */
function defaultsFor(app: ContainerConfig, own: Choices, defaults: Choices): Choices {
  const { nacos, 'login-secret': secret, ...rest } = defaults;
  const hasLogin =
    LOGIN.some((setting) => equivalentOf(app, setting)?.source) ||
    /password|secret-key/.test(own['from-secret'] ?? '');
  return {
    ...rest,
    ...(nacos && !equivalentOf(app, 'nacos') && { nacos }),
    ...(secret && !hasLogin && { 'login-secret': secret }),
  };
}

/** Optional, or a namespace without the Secret could start no pod. */
function loginFrom(name: string | undefined): Variable[] {
  return (name === undefined ? [] : (['username', 'password'] as const)).map((key) => ({
    name: variableOf(key),
    valueFrom: { secretKeyRef: { name, key, optional: true } },
  }));
}

/** What `inject` has no flag for, since a manifest can say it. */
function withOwnChoices(planned: unknown, choices: Choices): unknown {
  let pod = planned;
  for (const path of ['initContainers', 'containers'].map((list) => ['spec', list])) {
    for (const [index, container] of listAt(pod, path).entries()) {
      if (isNamed(SIDECAR_NAME)(container) || isNamed(FILL_NAME)(container))
        pod = withValue(pod, [...path, index], withResources(container, choices));
    }
  }
  const name = read(choices, 'image-pull-secret', secretName);
  const secrets = listAt(pod, ['spec', 'imagePullSecrets']);
  if (name === undefined || secrets.some(isNamed(name))) return pod;
  return withValue(pod, ['spec', 'imagePullSecrets'], [...secrets, { name }]);
}

/** A webhook built before native sidecars drops their restartPolicy: https://github.com/kubernetes/kubernetes/issues/127701 */
function repaired(pod: V1Pod): unknown {
  const index = listAt(pod, ['spec', 'initContainers']).findIndex(isNamed(SIDECAR_NAME));
  const path = ['spec', 'initContainers', index, 'restartPolicy'];
  const isStripped =
    index >= 0 && valueAt(pod, RECORD_PATH) !== undefined && valueAt(pod, path) === undefined;
  return isStripped ? withValue(pod, path, 'Always') : undefined;
}

/** Throws if these defaults would be refused for every pod. */
export function checkDefaults(defaults: Choices): void {
  const containers = [{ name: 'app', image: 'app' }];
  const { result, why } = admit({ spec: { containers } }, { nacos: 'nacos', ...defaults, container: 'app' });
  if (result === 'refused') throw new UsageError(`--defaults (the chart's values): ${why}`);
}
