import { fittingGracePeriodMs, whyTooShort } from '../../model/grace-period.ts';
import { timingOf } from '../../settings/policy.ts';
import type { Settings } from '../../settings/settings.ts';
import { Refusal } from '../errors.ts';
import { gracePeriodOf } from '../workload/pod-template.ts';
import type { Workload } from '../workload/workload.ts';
import type { Earlier } from './earlier.ts';

/** In seconds. By default it fits the slowest caller there can be, and then the whole drain. */
export function chooseGracePeriod(
  workload: Workload,
  settings: Settings,
  earlier: Earlier | undefined,
  note: (text: string) => void,
): number {
  const timing = timingOf(settings);
  const found = gracePeriodOf(workload.pod);
  if (settings.gracePeriod === undefined) {
    const fitting = Math.ceil(fittingGracePeriodMs(timing) / 10_000) * 10;
    return Math.max(fitting, found, earlier?.gracePeriod ?? 0);
  }
  const asked = Math.ceil(settings.gracePeriod / 1000);
  if (found > asked) note(`keeps its longer grace period of ${found}s`);
  const chosen = Math.max(found, asked);
  const why = whyTooShort({ ...timing, gracePeriodMs: chosen * 1000 });
  if (why !== undefined) throw new Refusal(why);
  return chosen;
}
