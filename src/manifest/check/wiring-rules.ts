/** Whether the app's hook will reach the sidecar. */
import type { Path } from '../values.ts';
import type { Handler } from '../workload/pod-template.ts';
import { runsHelper } from '../workload/shared-dir.ts';
import { HOOK_PATH, kubeletCanReach } from '../workload/sidecar.ts';
import { hookPathOf, type Fault, type Subject } from './finding.ts';
import type { WrittenSettings } from './written-settings.ts';

export function callsSidecar({ container }: Subject): boolean {
  if (runsHelper(container)) return true;
  const { httpGet, exec } = container.lifecycle?.preStop ?? {};
  return httpGet?.path?.split('?')[0] === HOOK_PATH || /:\d+\/prestop\b/.test(exec?.command.join(' ') ?? '');
}

export function* wiringFaults(sidecar: Subject, app: Subject, settings: WrittenSettings): Generator<Fault> {
  const { listen, callerOnly } = settings.values;
  const notCalled = (path: Path, cause: string, fix: string): Fault => ({
    rule: 'sidecar-not-called',
    path,
    cause,
    fix,
  });
  if (!kubeletCanReach(listen)) {
    yield notCalled(
      settings.pathOf('listen'),
      "the kubelet calls the pod's address, where the sidecar does not listen",
      'give only a port',
    );
  }
  if (callerOnly) return;
  const hook = `httpGet: {path: ${HOOK_PATH}, port: ${listen.port}}`;
  if (!callsSidecar(app)) {
    const isOnSidecar = callsSidecar(sidecar);
    yield notCalled(
      hookPathOf(isOnSidecar ? sidecar : app),
      isOnSidecar
        ? "the hook is on the sidecar's container, where it does not hold back the app's SIGTERM"
        : "the app's preStop hook does not call the sidecar, so nothing holds back its SIGTERM",
      `run nacos-prestop inject, or give container ${app.container.name} the preStop hook ${hook}`,
    );
    return;
  }
  const get = app.container.lifecycle?.preStop?.httpGet;
  if (!get) return;
  const named = app.container.ports.find(({ name }) => name === get.port)?.containerPort;
  const port = Number(named ?? get.port);
  const isOtherPort = !Number.isNaN(port) && port !== listen.port && settings.isKnown('listen');
  const isOtherHost = Boolean(get.host) && !app.workload.pod.spec.hostNetwork;
  if (isOtherPort || isOtherHost || get.scheme === 'HTTPS') {
    yield notCalled(
      [...hookPathOf(app), 'httpGet'],
      "the hook's port, host or scheme is not the sidecar's",
      `write ${hook}`,
    );
  }
  if (!sendsToken(get, settings)) {
    yield notCalled(
      [...hookPathOf(app), 'httpGet'],
      'the sidecar demands a token that the hook does not send: the kubelet expands no variable in a header',
      'write the token itself in an Authorization: Bearer header, or drop the token',
    );
  }
}

function sendsToken({ httpHeaders }: NonNullable<Handler['httpGet']>, settings: WrittenSettings): boolean {
  if (!settings.has('token') && !settings.has('tokenFile')) return true;
  const sent = httpHeaders.find(({ name }) => /^authorization$/i.test(name))?.value.replace(/^Bearer /i, '');
  const { token } = settings.values;
  return token === undefined ? sent !== undefined && !sent.includes('$(') : sent === token;
}
