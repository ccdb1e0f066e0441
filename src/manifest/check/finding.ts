import type { Path } from '../values.ts';
import type { ContainerConfig } from '../workload/container-config.ts';
import type { WrittenWorkload } from '../yaml/resources.ts';

/** Users' scripts and `--ignore` lists depend on these names. docs/check.md explains each. */
export const RULES = [
  'misplaced-hook',
  'named-port',
  'never-runs',
  'wait-fills-grace',
  'sigterm-swallowed',
  'no-hook',
  'opaque-hook',
  'no-withdrawal',
  'wait-too-short',
  'delete-live-instance',
  'never-restored',
  'partial-update',
  'old-api',
  'no-token',
  'endpoint-not-exposed',
  'chained-wait',
  'no-timeout',
  'hidden-errors',
  'no-readiness-probe',
  'one-replica',
  'no-disruption-budget',
  'stops-all-at-once',
  'sidecar-not-called',
  'sidecar-will-not-start',
  'shared-dir',
  'sidecar-mismatch',
  'probes-mismatch',
  'registered-elsewhere',
  'shared-address',
  'grace-mismatch',
  'drain-too-short',
  'own-cache-mismatch',
  'second-mechanism',
  'mesh',
] as const;

export type Rule = (typeof RULES)[number];

/** What a rule reports. */
export interface Fault {
  readonly rule: Rule;
  readonly path: Path;
  readonly cause: string;
  readonly fix: string;
}

export interface Finding extends Omit<Fault, 'path'> {
  readonly file: string;
  readonly line: number;
  readonly workload: string;
}

/** A container under audit. */
export interface Subject extends ContainerConfig {
  readonly workload: WrittenWorkload;
}

export function hookPathOf({ container }: ContainerConfig): Path {
  return [...container.path, 'lifecycle', 'preStop'];
}
