/**
 * The annotation in which inject notes what it did, for a later run and for --remove.
 * It lives in users' repositories: every later release must still read every version of it.
 */
import * as v from 'valibot';
import { Refusal } from '../errors.ts';
import { valueAt, type Path } from '../values.ts';

const ANNOTATION = 'nacos-prestop/injected';
export const RECORD_PATH: Path = ['metadata', 'annotations', ANNOTATION];
/** Version 2 added `beans`, which is now only undone. Version 3 adds the shared folder and the starter. */
export const LATEST_VERSION = 3;

const InjectionRecord = v.object({
  version: v.picklist([1, 2, LATEST_VERSION]),
  /** The app's container. */
  app: v.string(),
  hook: v.optional(v.literal(true)),
  spring: v.optional(v.literal(true)),
  /** These three are the flags that were given, which later runs keep to. */
  hookKind: v.optional(v.picklist(['exec', 'http'])),
  starter: v.optional(v.boolean()),
  shortCaches: v.optional(v.boolean()),
  /** A volume, a variable and two annotations for short caches were added. */
  beans: v.optional(v.literal(true)),
  /** The shared volume and its mounts were added. */
  sharedDir: v.optional(v.literal(true)),
  /** The starter was added to the app's JVM options. */
  attached: v.optional(v.literal(true)),
  /** The sidecar's variables that were worked out rather than given, and so follow the app. */
  derived: v.optional(v.array(v.string())),
  /** The variables added to the app. */
  variables: v.optional(v.record(v.string(), v.string())),
  /** The pod's fields that were set, with their new values. */
  pod: v.optional(v.record(v.string(), v.union([v.number(), v.boolean()]))),
  /** By field name, the values that were replaced, and the empty ones that were filled. */
  before: v.optional(v.record(v.string(), v.unknown())),
  /** By path, how those were written, where inject would write them differently. */
  spellings: v.optional(v.record(v.string(), v.nullable(v.string()))),
});

export type InjectionRecord = v.InferOutput<typeof InjectionRecord>;

export function readRecord(workload: unknown): InjectionRecord | undefined {
  const text = valueAt(workload, RECORD_PATH);
  if (text === undefined) return undefined;
  const json = v.safeParse(v.pipe(v.string(), v.parseJson()), text);
  const record = v.safeParse(InjectionRecord, json.output);
  if (record.success) return record.output;
  throw new Refusal(
    Number(valueAt(json.output, ['version'])) > LATEST_VERSION
      ? 'a newer release injected this: upgrade nacos-prestop'
      : `the annotation ${ANNOTATION} is damaged: restore it, or delete it and the sidecar by hand`,
  );
}

export function writeRecord(record: InjectionRecord): string {
  const isBlank = (value: unknown): boolean =>
    typeof value === 'object' && Object.keys(value ?? {}).length === 0;
  const keys = Object.keys(InjectionRecord.entries) as (keyof InjectionRecord)[];
  return JSON.stringify(
    Object.fromEntries(keys.filter((key) => !isBlank(record[key])).map((key) => [key, record[key]])),
  );
}
