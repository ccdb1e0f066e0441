import type { Report } from './report.ts';
import type { Shutdown } from './stopping/shutdown.ts';

/** Only `Sidecar` changes it. docs/how-it-works.md has the diagram. */
export type State =
  | { readonly name: 'starting' }
  | { readonly name: 'serving' }
  | { readonly name: 'stopping'; readonly shutdown: Shutdown; readonly report: Promise<Report> }
  | { readonly name: 'released'; readonly shutdown: Shutdown };

/** What `GET /state` says. Apps take anything but `serving` to mean that the pod is stopping. */
export const PUBLIC_STATES = ['serving', 'withdrawing', 'holding', 'released'] as const;
export type PublicState = (typeof PUBLIC_STATES)[number];

export function publicStateOf(state: State): PublicState {
  if (state.name === 'stopping') return state.shutdown.isConfirmed ? 'holding' : 'withdrawing';
  return state.name === 'released' ? 'released' : 'serving';
}
