/** The `inject` command's end of the planner: texts in, texts out. */
import { Refusal } from './errors.ts';
import type { Decisions } from './plan/decide.ts';
import type { InjectOptions } from './plan/options.ts';
import { planInjection, planRemoval } from './plan/plan.ts';
import { isCalled } from './plan/select.ts';
import { groupBy } from './values.ts';
import { Surroundings } from './workload/environment.ts';
import { DEFAULT_IMAGE } from './workload/sidecar.ts';
import { messageAbout, resourcesIn, workloadIn } from './yaml/resources.ts';
import type { WrittenWorkload } from './yaml/resources.ts';
import { rewriteForInjection, rewriteForRemoval, rewriteSource } from './yaml/rewrite.ts';
import type { Rewrite } from './yaml/rewrite.ts';
import type { Source } from './yaml/source.ts';

export interface InjectResult {
  readonly outputs: readonly { source: Source; text: string }[];
  /** What was done or skipped, a line each. */
  readonly notes: readonly string[];
}

/** A removal has no decisions. */
type Done = Rewrite & { readonly decisions?: Decisions };

/** Adds or removes the sidecar. If any workload is refused, so is the run, with every reason. */
export function inject(sources: readonly Source[], options: InjectOptions): InjectResult {
  const resources = sources.flatMap(resourcesIn);
  const surroundings = new Surroundings(resources);
  const notes: string[] = [];
  const refusals: string[] = [];
  const done: Done[] = [];
  const unmatched = new Set(options.workloads);

  const found = resources.map((resource) => ({ resource, workload: workloadIn(resource) }));
  // Whoever gives one workload means that one.
  const needsNoSign = found.filter(({ workload }) => workload !== undefined).length === 1;

  for (const { resource, workload } of found) {
    if (workload === undefined) continue;
    const note = (text: string): void => void notes.push(messageAbout(resource, text));
    const names = options.workloads?.filter((name) => isCalled(resource, name));
    if (typeof workload === 'string' || names?.length === 0) {
      note(`skipped: ${typeof workload === 'string' ? workload : '--workload does not name it'}`);
      continue;
    }
    for (const name of names ?? []) unmatched.delete(name);
    try {
      const rewrite = rewriteOf(workload, surroundings, { ...options, needsNoSign }, note);
      if (typeof rewrite !== 'string') done.push(rewrite);
      note(outcomeOf(rewrite));
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      refusals.push(messageAbout(resource, error.message));
    }
  }
  refusals.push(
    ...Array.from(unmatched, (name) => `--workload ${name} matches no workload that can take a sidecar`),
  );
  refusals.push(...hostPortClashes(done).map(([workload, text]) => messageAbout(workload, text)));
  if (refusals.length > 0) throw new Refusal(refusals.join('\n'));

  const changed = done.filter(({ edits }) => edits.length > 0);
  const bySource = groupBy(changed, ({ workload }) => workload.source);
  const outputs = sources.map((source) => ({
    source,
    text: rewriteSource(source, bySource.get(source) ?? []),
  }));
  if (!options.image && changed.some(({ decisions }) => decisions?.sidecar.image === DEFAULT_IMAGE)) {
    notes.push(`the image is ${DEFAULT_IMAGE}: pass --image with your registry's copy`);
  }
  if (changed.some(({ workload, decisions }) => decisions?.hasSharedDir && !hasEmptyDir(workload))) {
    notes.push('pods now have an in-memory emptyDir: kubectl drain needs --delete-emptydir-data');
  }
  return { outputs, notes };
}

function hasEmptyDir({ pod }: WrittenWorkload): boolean {
  return pod.spec.volumes.some(({ emptyDir }) => emptyDir !== undefined);
}

function rewriteOf(
  workload: WrittenWorkload,
  surroundings: Surroundings,
  options: InjectOptions,
  note: (text: string) => void,
): Done | string {
  if (options.remove) {
    const removal = planRemoval(workload);
    return typeof removal === 'string' ? removal : rewriteForRemoval(workload, removal);
  }
  const injection = planInjection(workload, surroundings, options, note);
  if (typeof injection === 'string') return injection;
  return { ...rewriteForInjection(workload, injection), decisions: injection.decisions };
}

function outcomeOf(rewrite: Done | string): string {
  if (typeof rewrite === 'string') return `skipped: ${rewrite}`;
  if (!rewrite.decisions) return 'removed the sidecar';
  if (rewrite.edits.length === 0) return 'up to date';
  return rewrite.decisions.hook ? 'injected' : 'injected as a caller only, with no hook';
}

function hostPortClashes(done: readonly Done[]): [WrittenWorkload, string][] {
  const onHost = done.filter(({ workload, decisions }) => decisions && workload.pod.spec.hostNetwork);
  return [...groupBy(onHost, ({ decisions }) => decisions?.port)].flatMap(([port, sharers]) => {
    const [first, ...others] = sharers.map(({ workload }) => workload);
    return others
      .filter(({ name }) => name !== first?.name)
      .map((workload): [WrittenWorkload, string] => [
        workload,
        `${first?.name} takes port ${port} on the same nodes: inject them one at a time, each with --workload and its own --listen`,
      ]);
  });
}
