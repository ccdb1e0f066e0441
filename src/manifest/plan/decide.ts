/** Decides what one workload gets. */
import type { Endpoint } from '../../settings/parse.ts';
import { SETTING_NAMES, variableOf } from '../../settings/settings.ts';
import { Refusal } from '../errors.ts';
import type { Fields } from '../values.ts';
import { loopbackWarningFor, registersNothing, type ContainerConfig } from '../workload/container-config.ts';
import { gracePeriodOf, type Variable } from '../workload/pod-template.ts';
import { probesOf } from '../workload/probes.ts';
import { readinessSettingsOf } from '../workload/readiness.ts';
import { HELPER, SHARED_MOUNT } from '../workload/shared-dir.ts';
import {
  DEFAULT_IMAGE,
  fillContainer,
  HOOK_PATH,
  HOST_NETWORK_HOOK_HOST,
  httpGet,
  kubeletCanReach,
  sidecarContainer,
  type HookKind,
} from '../workload/sidecar.ts';
import { containersOf, type Workload } from '../workload/workload.ts';
import type { Changes } from './changes.ts';
import { chooseUser, mountsFor, withUsersEdits } from './container.ts';
import { planDrain } from './drain.ts';
import type { Earlier } from './earlier.ts';
import { refuseToDropHook } from './existing-hook.ts';
import { chooseGracePeriod } from './grace-period.ts';
import { planStarterOption } from './java-options.ts';
import type { InjectOptions } from './options.ts';
import { deriveRegistersAs } from './registers-as.ts';
import { useSharedDir, variablesOfFill } from './shared-dir.ts';
import { declareShortCaches } from './short-caches.ts';
import { SidecarSettings } from './sidecar-settings.ts';

export interface Decisions extends Changes {
  readonly port: number;
  readonly derived: string[];
}

/** The workload is as it was before any injection. */
export function decide(
  workload: Workload,
  app: ContainerConfig,
  options: InjectOptions & { readonly hook: HookKind },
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
  checkPort(workload, settings, listen);

  const hasSharedDir = options.hook === 'exec';
  if (hasSharedDir) useSharedDir(workload, app, settings);
  else refuseHiddenToken(settings);
  const wantsStarter = hasSharedDir && options.starter !== false;
  const starterOption = wantsStarter
    ? planStarterOption(app, options.shortCaches !== false, note)
    : undefined;
  const hasStarter = starterOption !== undefined;
  if (options.shortCaches) declareShortCaches(app, hasStarter, settings, note);
  const variables = planDrain(app, settings, options.spring === true);

  const pod: Record<string, number | boolean> = {};
  if (!callerOnly) {
    deriveWhatToWatch(workload, app, hasStarter, settings, note);
    if (options.needsLogin && !hasStarter && !settings.has('username') && !settings.has('accessKey'))
      note(
        'the Nacos server in the input demands a login: pass --username and --from-secret password=SECRET/KEY',
      );
    if (!options.replaceHook) refuseToDropHook(workload, app, earlier);
    const gracePeriod = chooseGracePeriod(workload, settings.parsed(), earlier, note);
    settings.set('gracePeriod', { value: `${gracePeriod}s` });
    if (gracePeriod !== gracePeriodOf(workload.pod)) pod.terminationGracePeriodSeconds = gracePeriod;
    if (settings.has('drainProcess') && !workload.pod.spec.shareProcessNamespace)
      pod.shareProcessNamespace = true;
  }

  const { port } = listen;
  const isNative = options.isNative ?? earlier?.sidecar?.isInit ?? true;
  const image = options.image ?? earlier?.sidecar?.image ?? DEFAULT_IMAGE;
  const runAsUser = chooseUser(workload, app, settings);
  const sidecar = sidecarContainer({
    image,
    runAsUser,
    env: settings.entries(),
    isNative,
    port,
    token,
    hook: options.hook,
  });
  const fill = fillContainer({ image, runAsUser, env: variablesOfFill(settings) });
  const mounts = [...(hasSharedDir ? [SHARED_MOUNT] : []), ...mountsFor(app, settings, earlier)];
  return {
    appPath: app.container.path,
    sidecar: withUsersEdits(sidecar, earlier?.written, mounts),
    isNative,
    hook: callerOnly ? undefined : hookFor(workload, options.hook, port, token),
    variables,
    hasSharedDir,
    fill: hasSharedDir && !isNative ? withUsersEdits(fill, earlier?.writtenFill, [SHARED_MOUNT]) : undefined,
    starterOption,
    pod,
    port,
    derived: settings.derived.sort(),
  };
}

function hookFor({ pod }: Workload, kind: HookKind, port: number, token: string | undefined): Fields {
  if (kind === 'exec') return { exec: { command: [HELPER] } };
  return httpGet(HOOK_PATH, port, token, pod.spec.hostNetwork ? HOST_NETWORK_HOOK_HOST : undefined);
}

function deriveWhatToWatch(
  workload: Workload,
  app: ContainerConfig,
  hasStarter: boolean,
  settings: SidecarSettings,
  note: (text: string) => void,
): void {
  settings.reuseFrom(app, hasStarter);
  const loopback = loopbackWarningFor(workload, app);
  if (loopback) note(loopback);
  const unfilled = settings.unfilled().join(' and ');
  if (unfilled)
    note(`the app's placeholder is copied to ${unfilled}: fill in both, for example with envsubst`);
  const { unseen } = app.environment;
  if (!settings.has('username') && !settings.has('accessKey') && unseen.length > 0) {
    const unless = hasStarter ? ' for an app that is not Spring or Dubbo' : '';
    note(
      `if ${unseen.join(' or ')} holds Nacos credentials${unless}, add it to the input or use --from-secret`,
    );
  }
  const probes = probesOf(workload);
  if (probes !== undefined) settings.derive('probes', { value: probes });
  // The user's own URL comes with the user's own timing.
  const readiness = settings.has('readinessUrl') ? {} : readinessSettingsOf(app.container);
  for (const name of SETTING_NAMES) {
    // The kubelet would expand $(NAME) in a variable, and does not in a probe.
    const value = readiness[name]?.replaceAll('$', '$$$$');
    if (value !== undefined) settings.derive(name, { value });
  }
  if (workload.pod.spec.hostNetwork) deriveAppPorts(app, settings, note);
}

function refuseHiddenToken(settings: SidecarSettings): void {
  if (!settings.has('tokenFile') && (!settings.has('token') || settings.textOf('token') !== undefined))
    return;
  throw new Refusal(
    "the kubelet cannot put a Secret or a file into an httpGet hook's headers: use --hook exec, " +
      'or add PRESTOP_TOKEN with a plain `value` to the sidecar and inject again',
  );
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
