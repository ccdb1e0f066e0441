import type { Container } from '../workload/pod-template.ts';
import { attachedStarterOf, runsHelper, SHARED_DIR } from '../workload/shared-dir.ts';
import { containersOf } from '../workload/workload.ts';
import type { Fault, Subject } from './finding.ts';
import type { WrittenSettings } from './written-settings.ts';

/** Whether the helper and the starter will be there when the app needs them. */
export function* sharedDirFaults(
  app: Subject,
  sidecar?: Subject,
  settings?: WrittenSettings,
): Generator<Fault> {
  const hasStarter = attachedStarterOf(app) !== undefined;
  if (!hasStarter && !runsHelper(app.container)) return;
  const effect = hasStarter ? 'a JVM will not start' : 'the hook will fail';
  const fault = (cause: string, fix: string): Fault => ({
    rule: 'shared-dir',
    path: app.container.path,
    cause,
    fix,
  });
  if (!sidecar || !settings) {
    yield fault(
      `no sidecar fills ${SHARED_DIR}, so ${effect}`,
      'put the sidecar back, or run nacos-prestop inject --remove',
    );
    return;
  }
  if (!settings.isKnown('sharedDir')) return;
  const volume = volumeAt(app.container, SHARED_DIR);
  if (volume === undefined || volume !== volumeAt(sidecar.container, settings.values.sharedDir)) {
    yield fault(
      `the app's ${SHARED_DIR} is not the sidecar's ${settings.nameOf('sharedDir')}, so ${effect}`,
      'mount one writable volume at both, or run nacos-prestop inject',
    );
    return;
  }
  const isFilledFirst = containersOf(app.workload).some(({ isInit, args }) => isInit && args[0] === 'fill');
  if (hasStarter && !(sidecar.container.isInit ? sidecar.container.startupProbe : isFilledFirst)) {
    yield fault(
      'the app may start before the sidecar has put the starter in place, and its JVM then exits',
      "run nacos-prestop inject, which adds the sidecar's startup probe or an init container",
    );
  }
}

function volumeAt({ volumeMounts }: Container, folder: string | undefined): string | undefined {
  const bare = (path?: string): string | undefined => path?.replace(/\/$/, '');
  return volumeMounts.find(({ mountPath, readOnly }) => bare(mountPath) === bare(folder) && !readOnly)?.name;
}
