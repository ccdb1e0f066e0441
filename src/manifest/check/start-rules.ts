/** Whether the sidecar will start. */
import { whyTooShort } from '../../model/grace-period.ts';
import { timingOf } from '../../settings/policy.ts';
import { CREDENTIALS } from '../workload/sidecar.ts';
import type { Fault, Subject } from './finding.ts';
import type { WrittenSettings } from './written-settings.ts';

export function* startFaults({ container, workload }: Subject, settings: WrittenSettings): Generator<Fault> {
  const rule = 'sidecar-will-not-start';
  const { gracePeriod, callerOnly } = settings.values;
  if (container.isInit && container.restartPolicy !== 'Always') {
    const cause = 'as a plain init container the sidecar never ends, so the app never starts';
    yield { rule, path: container.path, cause, fix: 'add restartPolicy: Always' };
  }
  if (callerOnly) return;
  const needsPorts = workload.pod.spec.hostNetwork || !settings.mayHave('hostIp');
  for (const setting of ['nacos', 'gracePeriod', ...(needsPorts ? (['appPort'] as const) : [])] as const) {
    if (settings.mayHave(setting) || (setting === 'nacos' && settings.has('sharedDir'))) continue;
    const fix =
      setting === 'appPort' && !workload.pod.spec.hostNetwork
        ? `set it, or ${settings.nameOf('hostIp')} from status.hostIP`
        : 'set it';
    yield { rule, path: container.path, cause: `the sidecar needs ${settings.nameOf(setting)}`, fix };
  }
  for (const { owner, secret, file } of CREDENTIALS) {
    const hasSecret = settings.has(secret) || settings.has(file);
    if (settings.has(owner) ? settings.mayHave(secret) || hasSecret : !hasSecret || settings.mayHave(owner))
      continue;
    const cause = `${settings.nameOf(owner)} and ${settings.nameOf(secret)} go together`;
    yield { rule, path: container.path, cause, fix: 'set both' };
  }
  if (gracePeriod === undefined || !settings.isKnown('drainTime') || !settings.isKnown('callerCache')) return;
  const cause = whyTooShort({ ...timingOf(settings.values), gracePeriodMs: gracePeriod });
  if (cause === undefined) return;
  const fix = `change ${settings.nameOf('gracePeriod')} and the pod's grace period together`;
  yield { rule, path: settings.pathOf('gracePeriod'), cause, fix };
}
