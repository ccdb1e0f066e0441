import { configOf, registersNothing, usesNacos } from '../workload/container-config.ts';
import { Surroundings } from '../workload/environment.ts';
import { UnreadableInput } from '../errors.ts';
import { runsHelper } from '../workload/shared-dir.ts';
import { findSidecar } from '../workload/sidecar.ts';
import type { Source } from '../yaml/source.ts';
import { containersOf } from '../workload/workload.ts';
import { lineOf, messageAbout, resourcesIn, titleOf, workloadIn } from '../yaml/resources.ts';
import type { WrittenWorkload } from '../yaml/resources.ts';
import { addressFaults } from './address-rules.ts';
import { budgetFaults, probeFaults, targetFaults } from './agreement-rules.ts';
import { availabilityFaults } from './availability-rules.ts';
import { ownCacheFaults } from './cache-rule.ts';
import type { Fault, Finding, Subject } from './finding.ts';
import { unprotectedApp } from './hook-rules.ts';
import { hookOf } from './hook.ts';
import { meshFaults } from './mesh-rule.ts';
import { agentOf, neighbourFaults } from './neighbour-rules.ts';
import { brokenHooks, misplacedHooks, swallowedSigterm, waitFillsGrace } from './pod-rules.ts';
import { sharedDirFaults } from './shared-dir-rule.ts';
import { startFaults } from './start-rules.ts';
import { callsSidecar, wiringFaults } from './wiring-rules.ts';
import { WrittenSettings } from './written-settings.ts';

export interface Audit {
  readonly workloads: number;
  readonly findings: readonly Finding[];
  readonly skipped: readonly string[];
}

/** A hook that calls one of these gives a Nacos app away, even if all its settings are in the image. */
export const WITHDRAWAL = /\/ns\/instance|\/service-?registry|:(22222|54199)\/offline/;

export function check(sources: readonly Source[]): Audit {
  const resources = sources.flatMap(resourcesIn);
  const surroundings = new Surroundings(resources);
  if (resources.length === 0) {
    // A failed `helm template` upstream of a pipe must not pass for a clean audit.
    throw new UnreadableInput(
      `${sources.map(({ name }) => name).join(', ')}: there is no Kubernetes object to check`,
    );
  }
  const workloads: WrittenWorkload[] = [];
  const skipped: string[] = [];
  for (const resource of resources) {
    const workload = workloadIn(resource);
    if (typeof workload === 'string') skipped.push(messageAbout(resource, `skipped: ${workload}`));
    else if (workload) workloads.push(workload);
  }
  const findings = workloads.flatMap((workload) =>
    Array.from(faultsOf(workload, surroundings), ({ path, ...fault }) => ({
      file: workload.source.name,
      line: lineOf(workload, path),
      workload: titleOf(workload),
      ...fault,
    })).sort((one, other) => one.line - other.line),
  );
  return { workloads: workloads.length, findings, skipped };
}

function* faultsOf(workload: WrittenWorkload, surroundings: Surroundings): Generator<Fault> {
  yield* misplacedHooks(workload);
  const subjects = containersOf(workload).map((container) => ({
    ...configOf(workload, container, surroundings),
    workload,
  }));
  const sidecarName = findSidecar(workload)?.name;
  const sidecar = subjects.find(({ container }) => container.name === sidecarName);
  const apps = subjects.filter((subject) => subject !== sidecar && !subject.container.isInit);

  for (const app of apps) {
    const preStop = app.container.lifecycle?.preStop;
    const hook = preStop ? hookOf(preStop, app) : undefined;
    if (hook) yield* [...brokenHooks(app, hook), ...waitFillsGrace(app, hook)];
    const isProvider = usesNacos(app) || hook?.calls.some(({ text }) => WITHDRAWAL.test(text));
    if (isProvider || callsSidecar(app)) yield* swallowedSigterm(app);
    if (isProvider && !sidecar && !runsHelper(app.container) && !registersNothing(app))
      yield* unprotectedApp(app, hook, Boolean(agentOf(workload)));
  }
  const app = apps.find(callsSidecar) ?? apps.find(usesNacos) ?? apps[0];
  const isProvider = (each: Subject): boolean =>
    (usesNacos(each) || callsSidecar(each)) && !registersNothing(each);
  if (apps.some(isProvider)) yield* availabilityFaults(workload, surroundings);
  if (app) yield* sidecar ? sidecarFaults(sidecar, app, surroundings) : sharedDirFaults(app);
}

function* sidecarFaults(sidecar: Subject, app: Subject, surroundings: Surroundings): Generator<Fault> {
  const settings = new WrittenSettings(sidecar);
  yield* settings.faults;
  yield* startFaults(sidecar, settings);
  yield* wiringFaults(sidecar, app, settings);
  yield* sharedDirFaults(app, sidecar, settings);
  yield* ownCacheFaults(app, settings);
  yield* addressFaults(app, settings);
  if (settings.values.callerOnly) return;
  yield* probeFaults(app, settings);
  yield* budgetFaults(app, settings);
  yield* targetFaults(app, settings);
  yield* neighbourFaults(app.workload);
  yield* meshFaults(app, settings, surroundings);
}
