import type { OutReason } from './admission.ts';
import type { Report } from './report.ts';
import type { Shutdown } from './stopping/shutdown.ts';
import type { Withdrawal } from './stopping/withdrawal.ts';

/** Only `Sidecar` changes it. docs/how-it-works.md has the diagram. */
export type State =
  | { readonly name: 'starting'; readonly isAdmitted: boolean }
  | { readonly name: 'serving' }
  | { readonly name: 'out'; readonly reason: OutReason; readonly withdrawal: Withdrawal }
  | { readonly name: 'stopping'; readonly shutdown: Shutdown; readonly report: Promise<Report> }
  | { readonly name: 'released'; readonly shutdown: Shutdown };

export const PUBLIC_STATES = ['serving', 'withdrawing', 'holding', 'released'] as const;
export const REASONS = ['starting', 'unready', 'offline', 'stopping'] as const;

/** What `GET /state` says. */
export interface PublicState {
  /** Apps take anything but `serving` to mean that the pod is stopping. */
  readonly state: (typeof PUBLIC_STATES)[number];
  /** Whether the pod should be in Nacos. */
  readonly admitted: boolean;
  readonly reason?: (typeof REASONS)[number];
}

export function publicStateOf(state: State): PublicState {
  switch (state.name) {
    case 'starting':
      return state.isAdmitted
        ? { state: 'serving', admitted: true }
        : { state: 'serving', admitted: false, reason: 'starting' };
    case 'serving':
      return { state: 'serving', admitted: true };
    case 'out':
      return { state: 'serving', admitted: false, reason: state.reason };
    case 'stopping': {
      const { hasBegun, confirmedAt } = state.shutdown.withdrawal;
      // The last instance stays in Nacos while it waits for its replacement.
      if (!hasBegun) return { state: 'withdrawing', admitted: true, reason: 'stopping' };
      return {
        state: confirmedAt === undefined ? 'withdrawing' : 'holding',
        admitted: false,
        reason: 'stopping',
      };
    }
    case 'released':
      return { state: 'released', admitted: false, reason: 'stopping' };
  }
}

export function shutdownOf(state: State): Shutdown | undefined {
  return 'shutdown' in state ? state.shutdown : undefined;
}

export function withdrawalOf(state: State): Withdrawal | undefined {
  return state.name === 'out' ? state.withdrawal : shutdownOf(state)?.withdrawal;
}
