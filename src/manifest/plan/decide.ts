/** Decides what one workload gets. */
import type { Endpoint } from '../../settings/parse.ts';
import { variableOf } from '../../settings/settings.ts';
import { registersNothing } from '../workload/container-config.ts';
import type { ContainerConfig } from '../workload/container-config.ts';
import { Refusal } from '../errors.ts';
import { gracePeriodOf } from '../workload/pod-template.ts';
import type { Variable } from '../workload/pod-template.ts';
import {
  DEFAULT_IMAGE,
  HOOK_PATH,
  HOST_NETWORK_HOOK_HOST,
  httpGet,
  kubeletCanReach,
  sidecarContainer,
} from '../workload/sidecar.ts';
import { probesOf } from '../workload/probes.ts';
import { containersOf } from '../workload/workload.ts';
import type { Workload } from '../workload/workload.ts';
import { planDrain, planShortCaches } from './app-variables.ts';
import type { Changes } from './changes.ts';
import { chooseUser, mountsFor, withUsersEdits } from './container.ts';
import type { Earlier } from './earlier.ts';
import { refuseToDropHook } from './existing-hook.ts';
import { chooseGracePeriod } from './grace-period.ts';
import type { InjectOptions } from './options.ts';
import { deriveRegistersAs } from './registers-as.ts';
import { SidecarSettings } from './sidecar-settings.ts';

export interface Decisions extends Changes {
  readonly port: number;
  readonly derived: string[];
}

export const TOKEN_REFUSAL =
  "the kubelet cannot put a Secret or a file into the hook's headers, so a token must stand in the manifest as plain text: " +
  'inject without it, add PRESTOP_TOKEN with a `value` to the sidecar, and inject again to get the headers';

/** The workload is as it was before any injection. */
export function decide(
  workload: Workload,
  app: ContainerConfig,
  options: InjectOptions,
  earlier: Earlier | undefined,
  note: (text: string) => void,
): Decisions {
  const settings = new SidecarSettings([...keptFrom(earlier), ...options.given]);
  const fromPod = (fieldPath: string): Omit<Variable, 'name'> => ({ valueFrom: { fieldRef: { fieldPath } } });
  if (!settings.has('ip')) settings.set('ip', fromPod('status.podIPs'));
  if (!settings.has('hostIp')) settings.set('hostIp', fromPod('status.hostIP'));
  if (registersNothing(app)) settings.derive('callerOnly', { value: 'true' });
  if (!settings.parsed().callerOnly) deriveRegistersAs(workload, app, settings, note);
  const { callerOnly, listen, token } = settings.parsed();
  if (settings.has('tokenFile') || (settings.has('token') && token === undefined))
    throw new Refusal(TOKEN_REFUSAL);
  checkPort(workload, settings, listen);

  const drainVariables = planDrain(app, settings, options.spring === true);
  const caches = options.shortCaches ? planShortCaches(workload.pod, app, settings, note) : undefined;
  const pod: Record<string, number | boolean> = {};
  if (!callerOnly) {
    settings.reuseFrom(app);
    if (!settings.has('username') && !settings.has('accessKey') && app.environment.unseen.length > 0) {
      note(
        `if ${app.environment.unseen.join(' or ')} holds Nacos credentials, add it to the input or use --from-secret`,
      );
    }
    const probes = probesOf(workload);
    if (probes !== undefined) settings.derive('probes', { value: probes });
    if (workload.pod.spec.hostNetwork) deriveAppPorts(app, settings, note);
    if (!options.replaceHook) refuseToDropHook(workload, app, earlier);
    const gracePeriod = chooseGracePeriod(workload, settings.parsed(), earlier, note);
    settings.set('gracePeriod', { value: `${gracePeriod}s` });
    if (gracePeriod !== gracePeriodOf(workload.pod)) pod.terminationGracePeriodSeconds = gracePeriod;
    if (settings.has('drainProcess') && !workload.pod.spec.shareProcessNamespace)
      pod.shareProcessNamespace = true;
  }

  const hookHost = workload.pod.spec.hostNetwork ? HOST_NETWORK_HOOK_HOST : undefined;
  const isNative = options.isNative ?? earlier?.sidecar?.isInit ?? true;
  const generated = sidecarContainer({
    image: options.image ?? earlier?.sidecar?.image ?? DEFAULT_IMAGE,
    isNative,
    env: settings.entries(),
    port: listen.port,
    token,
    runAsUser: chooseUser(workload, app, settings),
  });
  return {
    appPath: app.container.path,
    sidecar: withUsersEdits(generated, earlier?.written, mountsFor(app, settings, earlier)),
    isNative,
    hook: callerOnly ? undefined : httpGet(HOOK_PATH, listen.port, token, hookHost),
    variables: { ...drainVariables, ...caches?.variables },
    addsBeans: caches?.addsBeans ?? false,
    pod,
    port: listen.port,
    derived: settings.derived.sort(),
  };
}

function keptFrom(earlier: Earlier | undefined): Variable[] {
  const workedOut = [variableOf('gracePeriod'), ...(earlier?.record.derived ?? [])];
  return (earlier?.sidecar?.env ?? []).filter(({ name }) => !workedOut.includes(name));
}

function checkPort(workload: Workload, settings: SidecarSettings, listen: Endpoint): void {
  if (!kubeletCanReach(listen) || (settings.has('listen') && settings.textOf('listen') === undefined)) {
    throw new Refusal(
      "the kubelet calls the pod's own address on a fixed port: give --listen a port number alone",
    );
  }
  if (workload.pod.spec.hostNetwork && !settings.has('listen')) {
    throw new Refusal(
      "it shares its node's ports (hostNetwork): pass --listen with a port that is free on every node",
    );
  }
  const owner = containersOf(workload).find(({ ports }) =>
    ports.some(({ containerPort }) => Number(containerPort) === listen.port),
  );
  if (owner)
    throw new Refusal(`container ${owner.name} uses port ${listen.port}: pass --listen with another`);
}

function deriveAppPorts(app: ContainerConfig, settings: SidecarSettings, note: (text: string) => void): void {
  if (settings.has('appPort')) return;
  const ports = [...new Set(app.container.ports.map(({ containerPort }) => containerPort))].join(',');
  if (!ports)
    throw new Refusal("it shares its node's address (hostNetwork) and declares no ports: pass --app-port");
  settings.derive('appPort', { value: ports });
  note(`only instances on port ${ports} will be withdrawn: pass --app-port if the app registers others`);
}
