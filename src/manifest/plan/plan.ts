/** The planner: a workload in, the changed workload out. It knows nothing of text, files or HTTP. */
import { withValue } from '../values.ts';
import { findSidecar, type HookKind } from '../workload/sidecar.ts';
import type { Surroundings } from '../workload/surroundings.ts';
import type { Workload } from '../workload/workload.ts';
import { applyChanges, undoChanges } from './changes.ts';
import { decide, type Decisions } from './decide.ts';
import { earlierRunIn, withoutInjection, type Earlier } from './earlier.ts';
import type { InjectOptions } from './options.ts';
import { LATEST_VERSION, readRecord, RECORD_PATH, writeRecord, type InjectionRecord } from './record.ts';
import { selectApp, type Wanted } from './select.ts';

export interface Injection {
  /** The workload as it was before any injection. */
  readonly original: unknown;
  /** The workload with the sidecar and the record. */
  readonly value: unknown;
  readonly record: InjectionRecord;
  readonly decisions: Decisions;
}

export interface Removal {
  readonly value: unknown;
  readonly record: InjectionRecord;
}

const NOT_OURS = 'its sidecar was not added by inject';

/** The injection, or why there is none. An injected workload is planned afresh from what it was before. */
export function planInjection(
  workload: Workload,
  surroundings: Surroundings,
  asked: InjectOptions,
  note: (text: string) => void,
): Injection | string {
  const earlier = earlierRunIn(workload);
  if (!earlier && findSidecar(workload)) return NOT_OURS;
  const original = earlier ? withoutInjection(workload, earlier) : workload;
  const { app: earlierApp, spring, hookKind, starter, shortCaches, spellings } = earlier?.record ?? {};
  const chosenHook = asked.hook ?? hookKind;
  const options = {
    ...asked,
    spring: asked.spring ?? spring,
    hook: chosenHook ?? defaultHook(asked, earlier, note),
    starter: asked.starter ?? starter,
    shortCaches: asked.shortCaches ?? shortCaches,
  };

  const stillThere = original.pod.spec.containers.find(({ name }) => name === earlierApp)?.name;
  const app = selectApp(original, surroundings, wantedOf(options, earlier), options.container ?? stillThere);
  if (typeof app === 'string') return app;
  const decisions = decide(original, app, options, earlier, note);
  const changed = applyChanges(original.value, workload.specPath, decisions);
  const record: InjectionRecord = {
    version: LATEST_VERSION,
    app: app.container.name,
    hook: decisions.hook && true,
    spring: options.spring || undefined,
    hookKind: chosenHook === 'http' ? chosenHook : undefined,
    starter: options.starter === false ? false : undefined,
    shortCaches: options.shortCaches,
    sharedDir: decisions.hasSharedDir || undefined,
    attached: decisions.starterOption === undefined ? undefined : true,
    derived: decisions.derived,
    variables: decisions.variables,
    pod: decisions.pod,
    before: changed.before,
    spellings,
  };
  return { original: original.value, value: withRecord(changed.value, record), record, decisions };
}

/** An image from before the shared folder has no helper and no starter, and a JVM does not start without its agent. */
function defaultHook(
  { image }: InjectOptions,
  earlier: Earlier | undefined,
  note: (text: string) => void,
): HookKind {
  if (!earlier?.sidecar || earlier.record.sharedDir || image !== undefined) return 'exec';
  note(
    `keeps its httpGet hook, since ${earlier.sidecar.image} may be an earlier release: pass --image to upgrade both`,
  );
  return 'http';
}

function wantedOf({ workloads, needsNoSign, hook }: InjectOptions, earlier: Earlier | undefined): Wanted {
  if (earlier !== undefined || workloads !== undefined) return 'always';
  return needsNoSign && hook === 'exec' ? 'unless ruled out' : 'with a sign';
}

/** The workload without all that was injected, or why it stays as it is. */
export function planRemoval(workload: Workload): Removal | string {
  const record = readRecord(workload.value);
  if (!record) return findSidecar(workload) ? NOT_OURS : 'it has no sidecar';
  return { value: undoChanges(workload.value, workload.specPath, record), record };
}

export function withRecord(workload: unknown, record: InjectionRecord): unknown {
  return withValue(workload, RECORD_PATH, writeRecord(record));
}
