/** The `inject` command's end of the planner: texts in, texts out. */
import { groupBy } from '../collections.ts';
import { variableOf } from '../settings/settings.ts';
import { counted } from '../text.ts';
import { Refusal } from './errors.ts';
import { readInput, type Input } from './input.ts';
import type { Decisions } from './plan/decide.ts';
import type { InjectOptions } from './plan/options.ts';
import { planInjection, planRemoval } from './plan/plan.ts';
import { unmatched, whyLeftOut } from './plan/select.ts';
import { appsOf, mayAllUseNacos } from './workload/container-config.ts';
import { DEFAULT_IMAGE, findSidecar } from './workload/sidecar.ts';
import { UNSUPPORTED } from './workload/workload.ts';
import { applyEdits, type Edit } from './yaml/patch.ts';
import { messageAbout, type WrittenWorkload } from './yaml/resources.ts';
import { rewriteDocument, rewriteForInjection, rewriteForRemoval, type Rewrite } from './yaml/rewrite.ts';
import type { Source } from './yaml/source.ts';

export interface InjectResult {
  readonly outputs: readonly { source: Source; text: string }[];
  /** What was done or skipped, a line each, and then the count. */
  readonly notes: readonly string[];
}

/** A removal has no decisions. */
type Done = Rewrite & { readonly decisions?: Decisions };

/** What is kept of a rewrite once its text is made. */
interface Outcome {
  readonly workload: WrittenWorkload;
  readonly port: number | undefined;
  readonly getsDefaultImage: boolean;
  readonly getsFirstEmptyDir: boolean;
}

/** Adds or removes the sidecar. If any workload is refused, so is the run, with every reason. */
export function inject(sources: readonly Source[], options: InjectOptions): InjectResult {
  const input = readInput(sources);
  const notes = unmatched(options.exclude, input.resources).map(
    (name) => `--exclude ${name} matches nothing`,
  );
  const refusals: string[] = [];
  const refused = new Set<string>();
  const outcomes: Outcome[] = [];
  const edits = new Map<Source, Edit[]>(sources.map((source) => [source, []]));

  for (const [document, found] of groupBy(input.found, ({ resource }) => resource.document)) {
    const changed: Done[] = [];
    for (const { resource, workload } of found) {
      const note = (text: string): void => void notes.push(messageAbout(resource, text));
      try {
        const rewrite =
          typeof workload === 'string'
            ? workload
            : (whyLeftOut(workload, options) ?? rewriteOf(workload, input, options, note));
        note(describe(rewrite));
        if (typeof rewrite === 'string') continue;
        outcomes.push(outcomeOf(rewrite));
        if (rewrite.edits.length > 0) changed.push(rewrite);
      } catch (error) {
        if (!(error instanceof Refusal)) throw error;
        refusals.push(messageAbout(resource, error.message));
        refused.add(resource.name);
      }
    }
    const source = changed[0]?.workload.source;
    if (source) edits.get(source)?.push(rewriteDocument(source, document, changed));
  }
  refusals.push(
    ...unmatched(options.workloads, input.workloads).map(
      (name) => `--workload ${name} matches no workload that can take a sidecar`,
    ),
    ...hostPortClashes(outcomes).map(([workload, text]) => messageAbout(workload, text)),
  );
  if (refused.size > 0 && outcomes.length > 0)
    refusals.push(`to go on with the others, pass --exclude ${[...refused].join(',')}`);
  const count = (done: number): string =>
    `${done} of ${counted(input.found.length, 'workload')} ${options.remove ? 'had the sidecar removed' : 'injected'}`;
  if (refusals.length > 0) throw new Refusal([...refusals, count(0)].join('\n'));
  if (!options.remove && outcomes.length === 0 && wasMeantToInject(input, options))
    throw new Refusal([...notes, ...adviceFor(input, options), count(0)].join('\n'));

  if (!options.image && outcomes.some(({ getsDefaultImage }) => getsDefaultImage))
    notes.push(`the image is ${DEFAULT_IMAGE}: pass --image with your registry's copy`);
  if (outcomes.some(({ getsFirstEmptyDir }) => getsFirstEmptyDir))
    notes.push('pods now have an in-memory emptyDir: kubectl drain needs --delete-emptydir-data');
  const outputs = sources.map((source) => ({
    source,
    text: applyEdits(source.text, 0, source.text.length, edits.get(source) ?? []),
  }));
  return { outputs, notes: [...notes, count(outcomes.length)] };
}

/** A file of Services or databases passes through. One with a possible app does not, nor a failed `helm template`. */
function wasMeantToInject({ resources, found, surroundings }: Input, options: InjectOptions): boolean {
  const mayBeApp = ({ resource, workload }: Input['found'][number]): boolean =>
    !whyLeftOut(resource, options) &&
    (typeof workload === 'string'
      ? workload === UNSUPPORTED
      : !findSidecar(workload) && mayAllUseNacos(appsOf(workload, surroundings)));
  return resources.length === 0 || found.some(mayBeApp);
}

function adviceFor({ resources, workloads }: Input, { hook }: InjectOptions): string[] {
  if (resources.length === 0) return ['the input holds no Kubernetes object'];
  return workloads.length > 1 && hook !== 'http'
    ? ['to inject all of these apps, pass --nacos with their Nacos address']
    : [];
}

function outcomeOf({ workload, decisions, edits }: Done): Outcome {
  const changes = edits.length > 0 ? decisions : undefined;
  return {
    workload,
    port: decisions?.port,
    getsDefaultImage: changes?.sidecar.image === DEFAULT_IMAGE,
    getsFirstEmptyDir: changes?.hasSharedDir === true && !hasEmptyDir(workload),
  };
}

function hasEmptyDir({ pod }: WrittenWorkload): boolean {
  return pod.spec.volumes.some(({ emptyDir }) => emptyDir !== undefined);
}

function rewriteOf(
  workload: WrittenWorkload,
  { surroundings, signs }: Input,
  options: InjectOptions,
  note: (text: string) => void,
): Done | string {
  if (options.remove) {
    const removal = planRemoval(workload);
    return typeof removal === 'string' ? removal : rewriteForRemoval(workload, removal);
  }
  // Whoever gives one app means that one. Whoever gives --nacos for apps with no sign means them all.
  const isMeant =
    signs.hasOneApp || (!signs.hasNacosApp && options.given.some(({ name }) => name === variableOf('nacos')));
  const needsNoSign = isMeant || signs.suggestNacosFor(workload);
  const asked = { ...options, needsNoSign, needsLogin: signs.demandsLogin };
  const injection = planInjection(workload, surroundings, asked, note);
  if (typeof injection === 'string') return injection;
  return { ...rewriteForInjection(workload, injection), decisions: injection.decisions };
}

function describe(rewrite: Done | string): string {
  if (typeof rewrite === 'string') return `skipped: ${rewrite}`;
  if (!rewrite.decisions) return 'removed the sidecar';
  if (rewrite.edits.length === 0) return 'up to date';
  return rewrite.decisions.hook ? 'injected' : 'injected as a caller only, with no hook';
}

function hostPortClashes(outcomes: readonly Outcome[]): [WrittenWorkload, string][] {
  const onHost = outcomes.filter(({ workload, port }) => port !== undefined && workload.pod.spec.hostNetwork);
  return [...groupBy(onHost, ({ port }) => port)].flatMap(([port, sharers]) => {
    const [first, ...others] = sharers.map(({ workload }) => workload);
    return others
      .filter(({ name }) => name !== first?.name)
      .map((workload): [WrittenWorkload, string] => [
        workload,
        `${first?.name} takes port ${port} on the same nodes: inject them one at a time, each with --workload and its own --listen`,
      ]);
  });
}
