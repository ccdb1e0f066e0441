import { isDeepStrictEqual } from 'node:util';
import { Configs } from '../environment.ts';
import { Refusal, UnreadableInput } from '../errors.ts';
import { DEFAULT_IMAGE } from '../sidecar.ts';
import { parseDocuments } from '../yaml/documents.ts';
import type { Document } from '../yaml/documents.ts';
import { applyEdits } from '../yaml/patch.ts';
import type { Source } from '../yaml/source.ts';
import { withValue } from '../values.ts';
import { asWorkload, messageAbout, resourcesIn } from '../workloads.ts';
import type { Workload } from '../workloads.ts';
import type { InjectOptions } from './options.ts';
import { isCalled } from './select.ts';
import { injectInto, removeFrom } from './workload.ts';
import type { Rewrite } from './workload.ts';

export interface Injection {
  readonly outputs: readonly { source: Source; text: string }[];
  /** What was done or skipped, a line each. */
  readonly notes: readonly string[];
}

type Done = Rewrite & { readonly workload: Workload };

/** Adds or removes the sidecar. If any workload is refused, so is the run, with every reason. */
export function inject(sources: readonly Source[], options: InjectOptions): Injection {
  const resources = sources.flatMap(resourcesIn);
  const configs = new Configs(resources);
  const notes: string[] = [];
  const refusals: string[] = [];
  const done: Done[] = [];
  const unmatched = new Set(options.workloads);

  for (const resource of resources) {
    const workload = asWorkload(resource);
    if (workload === undefined) continue;
    const note = (text: string): void => void notes.push(messageAbout(resource, text));
    const names = options.workloads?.filter((name) => isCalled(resource, name));
    if (typeof workload === 'string' || names?.length === 0) {
      note(`skipped: ${typeof workload === 'string' ? workload : '--workload does not name it'}`);
      continue;
    }
    for (const name of names ?? []) unmatched.delete(name);
    try {
      const rewrite = options.remove ? removeFrom(workload) : injectInto(workload, configs, options, note);
      if (typeof rewrite !== 'string') done.push({ ...rewrite, workload });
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
  if (!options.image && changed.some(({ plan }) => plan?.sidecar.image === DEFAULT_IMAGE)) {
    notes.push(`the image is ${DEFAULT_IMAGE}: pass --image with your registry's copy`);
  }
  return { outputs, notes };
}

function outcomeOf(rewrite: Rewrite | string): string {
  if (typeof rewrite === 'string') return `skipped: ${rewrite}`;
  if (!rewrite.plan) return 'removed the sidecar';
  if (rewrite.edits.length === 0) return 'up to date';
  return rewrite.plan.hook ? 'injected' : 'injected as a caller only, with no hook';
}

function hostPortClashes(done: readonly Done[]): [Workload, string][] {
  const onHost = done.filter(({ workload, plan }) => plan && workload.pod.spec.hostNetwork);
  return [...groupBy(onHost, ({ plan }) => plan?.port)].flatMap(([port, sharers]) => {
    const [first, ...others] = sharers.map(({ workload }) => workload);
    return others
      .filter(({ name }) => name !== first?.name)
      .map((workload): [Workload, string] => [
        workload,
        `${first?.name} takes port ${port} on the same nodes: inject them one at a time, each with --workload and its own --listen`,
      ]);
  });
}

function rewriteSource(source: Source, changed: readonly Done[]): string {
  const edits = [...groupBy(changed, ({ workload }) => workload.document)].map(([document, rewrites]) => {
    const { start, end } = document;
    const text = applyEdits(
      source.text,
      start,
      end,
      rewrites.flatMap((rewrite) => rewrite.edits),
    );
    verify(source, document, text, rewrites);
    return { start, end, text: () => text };
  });
  return applyEdits(source.text, 0, source.text.length, edits);
}

/** YAML has more layouts than the editor knows, so no edited document leaves without being read back. */
function verify(source: Source, document: Document, text: string, rewrites: readonly Done[]): void {
  const wanted = rewrites.reduce(
    (root, { workload, value }) => withValue(root, workload.path, value),
    document.value,
  );
  const indent = source.text.slice(source.text.lastIndexOf('\n', document.start) + 1, document.start);
  try {
    const values = parseDocuments(source.name, indent + text).map(({ value }) => value);
    if (isDeepStrictEqual(values, [wanted])) return;
  } catch (error) {
    if (!(error instanceof UnreadableInput)) throw error;
  }
  throw new Refusal(
    `${source.name}:${document.lineAt(document.start)}: this document's layout cannot be edited safely: write it in plain block style, without aliases`,
  );
}

function groupBy<Item, Key>(items: readonly Item[], keyOf: (item: Item) => Key): Map<Key, Item[]> {
  const groups = new Map<Key, Item[]>();
  for (const item of items) {
    const group = groups.get(keyOf(item)) ?? [];
    groups.set(keyOf(item), group);
    group.push(item);
  }
  return groups;
}
