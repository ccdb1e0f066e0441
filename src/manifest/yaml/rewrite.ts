/** The text edits that carry out what the planner made of a workload. */
import { isDeepStrictEqual } from 'node:util';
import { Refusal, UnreadableInput } from '../errors.ts';
import { withRecord, type Injection, type Removal } from '../plan/plan.ts';
import { isNamed, valueAt, withValue, type Path } from '../values.ts';
import { FILL_NAME, JAVA_OPTIONS, KEPT_JAVA_OPTIONS } from '../workload/shared-dir.ts';
import { SIDECAR_NAME } from '../workload/sidecar.ts';
import { locate, parseDocuments, type Document } from './documents.ts';
import { applyEdits, Patch, type Edit, type Spellings } from './patch.ts';
import { styleOf } from './render.ts';
import type { WrittenWorkload } from './resources.ts';
import type { Source } from './source.ts';

export interface Rewrite {
  readonly workload: WrittenWorkload;
  readonly value: unknown;
  readonly edits: readonly Edit[];
}

export function rewriteForRemoval(workload: WrittenWorkload, { value, record }: Removal): Rewrite {
  return { workload, value, edits: patchTo(workload, value, record.spellings).edits };
}

/** The record also gets the spelling of what is overwritten, so that a removal gives back the same bytes. */
export function rewriteForInjection(workload: WrittenWorkload, injection: Injection): Rewrite {
  const { original, record } = injection;
  const usersOwn = patchTo(workload, injection.value, record.spellings).overwritten.filter(({ path }) =>
    isDeepStrictEqual(valueAt(workload.value, path), valueAt(original, path)),
  );
  const spellings = {
    ...record.spellings,
    ...Object.fromEntries(usersOwn.map((old) => [old.path.join('/'), old.spelling])),
  };
  const value = withRecord(injection.value, { ...record, spellings });
  return { workload, value, edits: patchTo(workload, value, record.spellings).edits };
}

function patchTo(workload: WrittenWorkload, value: unknown, spellings: Spellings = {}): Patch {
  const { document, path, specPath, source } = workload;
  const { node, exact } = locate(document, path);
  const context = {
    text: source.text,
    document,
    style: styleOf(source.text, node, locate(document, [...path, ...specPath]).node),
    isJson: /^[[{\s]+"/.test(source.text.slice(document.start, document.start + 64)),
    spellings,
    isWhole: (at: Path, next: unknown) =>
      at.at(-1) === 'preStop' || [SIDECAR_NAME, FILL_NAME].some((name) => isNamed(name)(next)),
    identityOf: (item: unknown) =>
      isNamed(KEPT_JAVA_OPTIONS)(item) ? JAVA_OPTIONS : valueAt(item, ['name']),
  };
  return new Patch(context, exact ? node : null, workload.value, value);
}

/** One edit for all the rewrites of a document. It holds text alone, so that their trees can be freed. */
export function rewriteDocument(source: Source, document: Document, rewrites: readonly Rewrite[]): Edit {
  const { start, end } = document;
  const edits = rewrites.flatMap((rewrite) => rewrite.edits);
  const text = applyEdits(source.text, start, end, edits);
  verify(source, document, text, rewrites);
  return { start, end, text: () => text };
}

/** YAML has more layouts than the editor knows, so no edited document leaves without being read back. */
function verify(source: Source, document: Document, text: string, rewrites: readonly Rewrite[]): void {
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
