import type { Variable } from '../workload/pod-template.ts';

export interface InjectOptions {
  /** The sidecar's settings that the user gave. */
  readonly given: readonly Variable[];
  readonly image?: string;
  /** Unset, a workload keeps the kind of sidecar that it has, and a new one is native. */
  readonly isNative?: boolean;
  /** Names, or Kind/name. Unset, every workload that shows a sign of Nacos. */
  readonly workloads?: readonly string[];
  readonly container?: string;
  readonly replaceHook?: boolean;
  readonly spring?: boolean;
  readonly shortCaches?: boolean;
  readonly remove?: boolean;
}
