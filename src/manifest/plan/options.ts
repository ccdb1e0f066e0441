import type { Variable } from '../workload/pod-template.ts';
import type { HookKind } from '../workload/sidecar.ts';
import type { Names } from './select.ts';

export interface InjectOptions extends Names {
  /** The sidecar's settings that the user gave. */
  readonly given: readonly Variable[];
  readonly image?: string;
  /** Unset, a workload keeps the kind of sidecar that it has, and a new one is native. */
  readonly isNative?: boolean;
  /** A Nacos server in the input has its authentication on. */
  readonly needsLogin?: boolean;
  /** With the shared folder, also take a workload that shows no sign, unless it is known to register nothing. */
  readonly needsNoSign?: boolean;
  readonly container?: string;
  readonly replaceHook?: boolean;
  readonly spring?: boolean;
  readonly hook?: HookKind;
  /** False leaves the starter out. */
  readonly starter?: boolean;
  /** False leaves the app's caches alone, and true also declares the short ones. */
  readonly shortCaches?: boolean;
  readonly remove?: boolean;
}
