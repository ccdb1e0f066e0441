/** Whether the sidecar's settings agree with the pod and the app around it. */
import { seconds } from '../../duration.ts';
import { equivalentOf } from '../workload/container-config.ts';
import { gracePeriodOf } from '../workload/pod-template.ts';
import { probesOf } from '../workload/probes.ts';
import { attachedStarterOf } from '../workload/shared-dir.ts';
import { shutdownWaitsOf } from '../workload/spring.ts';
import type { Fault, Subject } from './finding.ts';
import { valueIfValid, type WrittenSettings } from './written-settings.ts';

export function* budgetFaults(app: Subject, settings: WrittenSettings): Generator<Fault> {
  const { gracePeriod, drainTime } = settings.values;
  const ofPod = gracePeriodOf(app.workload.pod) * 1000;
  if (gracePeriod !== undefined && gracePeriod !== ofPod) {
    const effect =
      gracePeriod > ofPod
        ? 'SIGKILL may come during the hold or the drain'
        : 'it may release the app earlier than it must';
    yield {
      rule: 'grace-mismatch',
      path: settings.pathOf('gracePeriod'),
      cause: `the sidecar counts on ${seconds(gracePeriod)} and the pod has ${seconds(ofPod)}, so ${effect}`,
      fix: `make ${settings.nameOf('gracePeriod')} and terminationGracePeriodSeconds agree`,
    };
  }
  for (const probe of ['livenessProbe', 'startupProbe'] as const) {
    const ofProbe = (app.container[probe]?.terminationGracePeriodSeconds ?? Infinity) * 1000;
    if (gracePeriod === undefined || ofProbe >= gracePeriod) continue;
    yield {
      rule: 'grace-mismatch',
      path: [...app.container.path, probe, 'terminationGracePeriodSeconds'],
      cause: `when this probe fails the app has ${seconds(ofProbe)}, and the sidecar counts on ${seconds(gracePeriod)}`,
      fix: "remove the probe's own grace period",
    };
  }
  const { totalMs, properties } = shutdownWaitsOf(app);
  if (properties[0] && totalMs > 0 && totalMs >= drainTime && settings.isKnown('drainTime')) {
    yield {
      rule: 'drain-too-short',
      path: properties[0].path,
      cause: `the app's shutdown waits add up to ${seconds(totalMs)}, and the sidecar keeps ${seconds(drainTime)} for them`,
      fix: `shorten them, or raise ${settings.nameOf('drainTime')} and both grace periods`,
    };
  }
}

/** A probe that the sidecar does not know counts as a caller. One that is gone may hide a caller. */
export function* probeFaults({ workload }: Subject, settings: WrittenSettings): Generator<Fault> {
  const wanted = probesOf(workload);
  const [told, real] = [settings.values.probes, valueIfValid('probes', wanted)].map((probes) =>
    probes?.all
      .map(({ port, path, periodMs }) => `${port}${path}@${periodMs}`)
      .sort()
      .join(),
  );
  if (told === undefined || real === undefined || told === real) return;
  yield {
    rule: 'probes-mismatch',
    path: settings.pathOf('probes'),
    cause:
      "these are not the pod's probes, so the sidecar may take a probe for a caller, or a caller for a probe",
    fix: `run nacos-prestop inject, or set ${settings.nameOf('probes')} to ${wanted}`,
  };
}

export function* targetFaults(
  app: Subject,
  settings: WrittenSettings,
  serverDemandsLogin: boolean,
): Generator<Fault> {
  const rule = 'sidecar-mismatch';
  const { nacos, namespace } = settings.values;
  // A Service has several names, which share their first label.
  const hostOf = ({ hostname, port }: URL): string =>
    `${/^\d/.test(hostname) ? hostname : hostname.split('.')[0]}:${port}`;
  const address = equivalentOf(app, 'nacos');
  const appHosts = valueIfValid('nacos', address?.literal)?.map(hostOf);
  if (nacos && appHosts && !nacos.some((url) => appHosts.includes(hostOf(url)))) {
    yield {
      rule,
      path: settings.pathOf('nacos'),
      cause: `the sidecar's Nacos is not the one in the app's ${address?.name}`,
      fix: 'give both the same address',
    };
  }
  const appNamespaces = equivalentOf(app, 'namespace')?.literal?.split(',');
  const appNamespace = appNamespaces?.find((each) => namespace && !namespace.includes(each));
  if (appNamespace) {
    yield {
      rule,
      path: settings.pathOf('namespace'),
      cause: `the app registers in namespace ${appNamespace}, where the sidecar does not look`,
      fix: `add it to ${settings.nameOf('namespace')}`,
    };
  }
  const login = equivalentOf(app, 'username') ?? equivalentOf(app, 'accessKey');
  if (
    (login || serverDemandsLogin) &&
    !attachedStarterOf(app) &&
    !settings.mayHave('username') &&
    !settings.mayHave('accessKey')
  ) {
    yield {
      rule,
      path: settings.pathOf('username'),
      cause: `${login ? 'the app logs in to Nacos' : 'the Nacos server in the input demands a login'}, and the sidecar has no credentials`,
      fix: `set ${settings.nameOf('username')} and ${settings.nameOf('password')}, or the access key`,
    };
  }
  if (settings.has('drainProcess') && !app.workload.pod.spec.shareProcessNamespace) {
    yield {
      rule,
      path: settings.pathOf('drainProcess'),
      cause: "the sidecar cannot see the app's processes",
      fix: 'set shareProcessNamespace: true',
    };
  }
}
