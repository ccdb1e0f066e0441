import * as v from 'valibot';
import { parseJson } from '../http.ts';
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
export function metadataToWrite(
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

export function restored(withdrawn: Instance, isOverride: boolean): Instance {
  return {
    ...withdrawn,
    enabled: true,
    metadata: metadataToWrite(withdrawn, isOverride, markerOf(withdrawn)?.keep),
  };
}
