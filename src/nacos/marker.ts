import * as v from 'valibot';
import { parseJson } from '../json.ts';
import type { Instance, Stamp } from '../model/ports.ts';

/** The metadata key that says "a sidecar disabled this instance". Its value is stored: see docs/nacos.md. */
export const MARKER_KEY = 'nacos-prestop';

const Marker = v.object({
  v: v.number(),
  /** The pod's name. */
  by: v.string(),
  /** When it was written, in milliseconds since the epoch. */
  at: v.number(),
  /** By then the shutdown is over, one way or another. */
  until: v.number(),
  /** Keys that an operator had laid over the app's metadata, and that a restore must keep. */
  keep: v.optional(v.array(v.string())),
  // From format 2: see `Stamp`.
  socket: v.optional(v.string()),
  stops: v.optional(v.boolean()),
  services: v.optional(v.number()),
  /** The instance's weight, where the disable had to write another. */
  weight: v.optional(v.number()),
});
export type Marker = v.InferOutput<typeof Marker>;

export function markerOf({ metadata }: Instance): Marker | undefined {
  const result = v.safeParse(Marker, parseJson(metadata[MARKER_KEY] ?? ''));
  return result.success ? result.output : undefined;
}

export function newMarker(by: string, lifetimeMs: number, stamp: Stamp): Marker {
  const at = Date.now();
  return { v: 2, by, at, until: at + lifetimeMs, ...stamp };
}

/**
 * The metadata to write. An override must not repeat the app's own keys, or they would be pinned on the
 * next release at this address (alibaba/nacos#12194). An in-place write must, or they would be wiped.
 */
function metadataToWrite(
  { metadata }: Instance,
  isOverride: boolean,
  keep: readonly string[] = [],
  marker?: Marker,
): Record<string, string> {
  const kept = Object.entries(metadata).filter(
    ([key]) => key !== MARKER_KEY && (!isOverride || keep.includes(key)),
  );
  return Object.fromEntries(marker ? [...kept, [MARKER_KEY, JSON.stringify(marker)]] : kept);
}

/** No call shows an override's keys. They are what changed when ours replaced it. */
export function displacedKeys(before: Instance, after: Instance): string[] {
  return Object.keys(before.metadata).filter(
    (key) => key !== MARKER_KEY && before.metadata[key] !== after.metadata[key],
  );
}

/** What Nacos gives an instance that names no weight. */
const DEFAULT_WEIGHT = 1;

/** An override outlives its app, and at weight 0 the next app at the address would get no calls. */
export function disabled(instance: Instance, isOverride: boolean, marker: Marker): Instance {
  const hidesWeight = isOverride && instance.weight === 0;
  const written = hidesWeight ? { ...marker, weight: 0 } : marker;
  return {
    ...instance,
    enabled: false,
    weight: hidesWeight ? DEFAULT_WEIGHT : instance.weight,
    metadata: metadataToWrite(instance, isOverride, marker.keep, written),
  };
}

export function restored(withdrawn: Instance, isOverride: boolean, isSameApp = false): Instance {
  const marker = markerOf(withdrawn);
  // An operator may have set another weight since the disable.
  const own = withdrawn.weight === DEFAULT_WEIGHT ? (marker?.weight ?? DEFAULT_WEIGHT) : withdrawn.weight;
  return {
    ...withdrawn,
    enabled: true,
    weight: isOverride && !isSameApp && own === 0 ? DEFAULT_WEIGHT : own,
    metadata: metadataToWrite(withdrawn, isOverride, marker?.keep),
  };
}
