import { UsageError } from '../../settings/parse.ts';
import { UnreadableInput } from '../errors.ts';
import { readInput, type Input } from '../input.ts';
import { likeliestOf, unmatched, whyLeftOut, type Names } from '../plan/select.ts';
import {
  appsOf,
  configOf,
  loopbackWarningFor,
  mayAllUseNacos,
  registersNothing,
  usesNacos,
  type ContainerConfig,
} from '../workload/container-config.ts';
import { runsHelper } from '../workload/shared-dir.ts';
import { findSidecar } from '../workload/sidecar.ts';
import { containersOf } from '../workload/workload.ts';
import { lineOf, messageAbout, titleOf, type WrittenWorkload } from '../yaml/resources.ts';
import type { Source } from '../yaml/source.ts';
import { addressFaults } from './address-rules.ts';
import { agentFaults, agentOf } from './agent-rule.ts';
import { budgetFaults, probeFaults, targetFaults } from './agreement-rules.ts';
import { availabilityFaults } from './availability-rules.ts';
import { ownCacheFaults } from './cache-rule.ts';
import type { Fault, Finding, Subject } from './finding.ts';
import { unprotectedApp } from './hook-rules.ts';
import { hookOf } from './hook.ts';
import { meshFaults } from './mesh-rule.ts';
import { brokenHooks, misplacedHooks, swallowedSigterm, waitFillsGrace } from './pod-rules.ts';
import { sharedDirFaults } from './shared-dir-rule.ts';
import { startFaults } from './start-rules.ts';
import { callsSidecar, wiringFaults } from './wiring-rules.ts';
import { WrittenSettings } from './written-settings.ts';

export interface Audit {
  readonly workloads: number;
  /** The workloads that use Nacos, and those of them that have the sidecar. */
  readonly nacosApps: number;
  readonly withSidecar: number;
  readonly findings: readonly Finding[];
  readonly notes: readonly string[];
}

export function check(sources: readonly Source[], names: Names = {}): Audit {
  const input = readInput(sources);
  if (input.resources.length === 0) {
    // A failed `helm template` upstream of a pipe must not pass for a clean audit.
    throw new UnreadableInput(
      `${sources.map(({ name }) => name).join(', ')}: there is no Kubernetes object to check`,
    );
  }
  const [unknown] = unmatched(names.workloads, input.workloads);
  if (unknown !== undefined) throw new UsageError(`--workload ${unknown} matches no workload`);
  const notes = unmatched(names.exclude, input.resources).map((name) => `--exclude ${name} matches nothing`);
  const findings: Finding[] = [];
  const counts = { workloads: 0, nacosApps: 0, withSidecar: 0 };
  for (const { resource, workload } of input.found) {
    const note = (text: string): void => void notes.push(messageAbout(resource, text));
    const why = typeof workload === 'string' ? workload : whyLeftOut(workload, names);
    if (why !== undefined) note(`skipped: ${why}`);
    if (why !== undefined || typeof workload === 'string') continue;
    const nacosApps = nacosAppsOf(workload, input, names.workloads !== undefined, note);
    const hasSidecar = findSidecar(workload) !== undefined;
    counts.workloads++;
    if (hasSidecar || nacosApps.length > 0) counts.nacosApps++;
    if (hasSidecar) counts.withSidecar++;
    const found = Array.from(faultsOf(workload, nacosApps, input), ({ path, ...fault }) => ({
      file: workload.source.name,
      line: lineOf(workload, path),
      workload: titleOf(workload),
      ...fault,
    }));
    findings.push(...found.sort((one, other) => one.line - other.line));
  }
  return { ...counts, findings, notes };
}

/** The names of the containers that the rules for Nacos apps apply to. */
function nacosAppsOf(
  workload: WrittenWorkload,
  { surroundings, signs }: Input,
  isNamed: boolean,
  note: (text: string) => void,
): string[] {
  const namesOf = (apps: readonly ContainerConfig[]): string[] => apps.map(({ container }) => container.name);
  const sidecar = findSidecar(workload);
  const apps = appsOf(workload, surroundings).filter(({ container }) => container.name !== sidecar?.name);
  const withSign = apps.filter(usesNacos);
  for (const app of withSign) {
    const warning = loopbackWarningFor(workload, app);
    if (warning) note(warning);
  }
  if (withSign.length > 0 || sidecar) return namesOf(withSign);
  if (isNamed || signs.suggestNacosFor(workload)) return namesOf(likeliestOf(apps, workload));
  if (mayAllUseNacos(apps))
    note(
      `it shows no sign of Nacos discovery (to check it as a Nacos app, pass --workload ${workload.name})`,
    );
  return [];
}

function* faultsOf(workload: WrittenWorkload, nacosApps: readonly string[], input: Input): Generator<Fault> {
  const { surroundings } = input;
  const isNacosApp = ({ container }: Subject): boolean => nacosApps.includes(container.name);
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
    const isProvider = isNacosApp(app);
    if (isProvider || callsSidecar(app)) yield* swallowedSigterm(app);
    if (isProvider && !sidecar && !runsHelper(app.container) && !registersNothing(app))
      yield* unprotectedApp(app, hook, Boolean(agentOf(workload)));
  }
  const app = apps.find(callsSidecar) ?? apps.find(isNacosApp) ?? apps[0];
  const isProvider = (each: Subject): boolean =>
    (isNacosApp(each) || callsSidecar(each)) && !registersNothing(each);
  if (apps.some(isProvider)) yield* availabilityFaults(workload, surroundings);
  if (app) yield* sidecar ? sidecarFaults(sidecar, app, input) : sharedDirFaults(app);
}

function* sidecarFaults(sidecar: Subject, app: Subject, { surroundings, signs }: Input): Generator<Fault> {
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
  yield* targetFaults(app, settings, signs.demandsLogin);
  yield* agentFaults(app.workload);
  yield* meshFaults(app, settings, surroundings);
}
