/** One workload's way from its text to its edits. */
import { isDeepStrictEqual } from 'node:util';
import type { Configs } from '../environment.ts';
import { findSidecar, SIDECAR_NAME } from '../sidecar.ts';
import { locate } from '../yaml/documents.ts';
import { Patch } from '../yaml/patch.ts';
import type { Edit, Spellings } from '../yaml/patch.ts';
import { styleOf } from '../yaml/render.ts';
import { valueAt, withValue } from '../values.ts';
import type { Path } from '../values.ts';
import type { Workload } from '../workloads.ts';
import { applyChanges, undoChanges } from './changes.ts';
import { earlierRunIn, withoutInjection } from './earlier.ts';
import type { InjectOptions } from './options.ts';
import { planInjection } from './plan.ts';
import type { Plan } from './plan.ts';
import { readRecord, RECORD_PATH, writeRecord } from './record.ts';
import { selectApp } from './select.ts';

export interface Rewrite {
  readonly value: unknown;
  readonly edits: readonly Edit[];
  readonly plan?: Plan;
}

const NOT_OURS = 'its sidecar was not added by inject';

/** The rewrite, or why there is none. */
export function removeFrom(workload: Workload): Rewrite | string {
  const record = readRecord(workload.value);
  if (!record) return findSidecar(workload) ? NOT_OURS : 'it has no sidecar';
  const value = undoChanges(workload.value, workload.specPath, record);
  return { value, edits: patchTo(workload, value, record.spellings).edits };
}

/** The rewrite, or why there is none. An injected workload is planned afresh from what it was before. */
export function injectInto(
  workload: Workload,
  configs: Configs,
  asked: InjectOptions,
  note: (text: string) => void,
): Rewrite | string {
  const earlier = earlierRunIn(workload);
  if (!earlier && findSidecar(workload)) return NOT_OURS;
  const original = earlier ? withoutInjection(workload, earlier) : workload;
  const { app: earlierApp, spring, shortCaches, spellings } = earlier?.record ?? {};
  const options = { ...asked, spring: asked.spring ?? spring, shortCaches: asked.shortCaches ?? shortCaches };

  const stillThere = original.pod.spec.containers.find(({ name }) => name === earlierApp)?.name;
  const isWanted = earlier !== undefined || options.workloads !== undefined;
  const app = selectApp(original, configs, isWanted, options.container ?? stillThere);
  if (typeof app === 'string') return app;
  const plan = planInjection(original, app, options, earlier, note);
  const changed = applyChanges(original.value, workload.specPath, plan);

  const usersOwn = patchTo(workload, changed.value, spellings).overwritten.filter(({ path }) =>
    isDeepStrictEqual(valueAt(workload.value, path), valueAt(original.value, path)),
  );
  const record = writeRecord({
    app: app.container.name,
    hook: plan.hook && true,
    spring: options.spring || undefined,
    shortCaches: options.shortCaches || undefined,
    beans: plan.addsBeans || undefined,
    derived: plan.derived,
    variables: plan.variables,
    pod: plan.pod,
    before: changed.before,
    spellings: {
      ...spellings,
      ...Object.fromEntries(usersOwn.map((old) => [old.path.join('/'), old.spelling])),
    },
  });
  const value = withValue(changed.value, RECORD_PATH, record);
  return { value, plan, edits: patchTo(workload, value, spellings).edits };
}

function patchTo(workload: Workload, value: unknown, spellings: Spellings = {}): Patch {
  const { document, path, specPath, source } = workload;
  const { node, exact } = locate(document, path);
  const context = {
    text: source.text,
    document,
    style: styleOf(source.text, node, locate(document, [...path, ...specPath]).node),
    isJson: /^[[{\s]+"/.test(source.text.slice(document.start, document.start + 64)),
    spellings,
    isWhole: (at: Path, next: unknown) => at.at(-1) === 'preStop' || valueAt(next, ['name']) === SIDECAR_NAME,
  };
  return new Patch(context, exact ? node : null, workload.value, value);
}
