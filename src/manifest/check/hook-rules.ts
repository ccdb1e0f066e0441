/** What is wrong with the shutdown of a Nacos app that has no sidecar. */
import { seconds } from '../../duration.ts';
import { DEFAULT_CACHE_MS, GRPC_DELIVERY_MS } from '../../model/grace-period.ts';
import { equivalentOf } from '../workload/container-config.ts';
import { findProperty } from '../workload/properties.ts';
import { hookPathOf, type Fault, type Rule, type Subject } from './finding.ts';
import { hookOf, sleepOf, type Call, type Hook } from './hook.ts';
import { programOf } from './script.ts';

const REPLACE = 'run nacos-prestop inject --replace-hook';
const STOCK_HOLD_MS = GRPC_DELIVERY_MS + DEFAULT_CACHE_MS;

type Report = (rule: Rule, cause: string, fix: string) => Fault;

export function* unprotectedApp(
  subject: Subject,
  hook: Hook | undefined,
  hasAgent: boolean,
): Generator<Fault> {
  const { container } = subject;
  if (!container.readinessProbe) {
    yield {
      rule: 'no-readiness-probe',
      path: container.path,
      cause: 'a new pod counts as ready at once, so a rollout may stop the old ones before it is in Nacos',
      fix: 'add a readinessProbe, or run nacos-prestop inject, whose probe waits for the registration',
    };
  }
  if (!hook) {
    if (hasAgent) return;
    yield {
      rule: 'no-hook',
      path: container.path,
      cause: `with no preStop hook the app stops at once, and callers keep sending to it for up to ${seconds(STOCK_HOLD_MS)}`,
      fix: 'run nacos-prestop inject',
    };
    return;
  }
  const report: Report = (rule, cause, fix) => ({ rule, path: hookPathOf(subject), cause, fix });
  yield* waitFaults(hook, hasAgent, report);
  yield* nacosCallFaults(subject, hook, report);
  yield* callFaults(subject, hook, report);
}

function* waitFaults(hook: Hook, hasAgent: boolean, report: Report): Generator<Fault> {
  if (hook.isOpaque) {
    yield report(
      'opaque-hook',
      'what the hook does, and for how long, is in the image and cannot be checked',
      `make sure that it disables the instance, then waits ${seconds(STOCK_HOLD_MS)} within the grace period; or ${REPLACE}`,
    );
  } else if (hook.calls.length === 0) {
    yield report(
      'no-withdrawal',
      `the hook never takes the instance out of Nacos, so ${hasAgent ? 'without its agent ' : ''}it stays listed until SIGTERM`,
      REPLACE,
    );
  } else if (hook.waitAfterCallMs < STOCK_HOLD_MS) {
    yield report(
      'wait-too-short',
      `the hook waits ${seconds(hook.waitAfterCallMs)} after its call, but stock Spring Cloud callers keep the instance for ${seconds(STOCK_HOLD_MS)}`,
      `sleep at least that long after the call, or ${REPLACE}`,
    );
  }
  if (mayMissItsSleep(hook)) {
    yield report(
      'chained-wait',
      'the sleep follows &&, so any failure before it skips the wait',
      'write ; for &&',
    );
  }
}

function mayMissItsSleep({ steps }: Hook): boolean {
  let chainMayBreak = false;
  for (const step of steps) {
    if (chainMayBreak && sleepOf(step) !== 0) return true;
    chainMayBreak =
      step.joint === '&&' && (chainMayBreak || !/^(echo|true|sleep|date)$/.test(programOf(step)));
  }
  return false;
}

function* nacosCallFaults(subject: Subject, hook: Hook, report: Report): Generator<Fault> {
  const calls = hook.calls.filter(({ isNacos }) => isNacos);
  const updates = calls.filter(({ method }) => method === 'PUT');
  const disables = updates.some(({ text }) => /enabled?=false|weight=0(?![\d.]*[1-9])/.test(text));
  if (calls.some(({ method }) => method === 'DELETE')) {
    yield report(
      'delete-live-instance',
      "Nacos answers ok to a DELETE, but a running app's heartbeat brings the instance back, and a gRPC one never leaves",
      REPLACE,
    );
  }
  const postStart = subject.container.lifecycle?.postStart;
  const start = postStart && hookOf(postStart, subject);
  if (disables && !start?.isOpaque && !start?.calls.some(({ isNacos }) => isNacos)) {
    yield report(
      'never-restored',
      'on Nacos 2+ the change sticks to the address: after a restart, or in a pod that reuses it, the app gets no traffic',
      REPLACE,
    );
  }
  if (
    updates.length > 1 &&
    updates.some(({ text }) => !text.includes('weight=') || !text.includes('enabled='))
  ) {
    yield report(
      'partial-update',
      'an update resets the fields that it leaves out, so a later one undoes an earlier one',
      `send weight and enabled in one update, or ${REPLACE}`,
    );
  }
  if (calls.some(({ text }) => /\/v[12]\/ns\//.test(text))) {
    yield report(
      'old-api',
      'Nacos 3.2 has no v1 or v2 API, so this call will fail after an upgrade',
      REPLACE,
    );
  }
  if (
    equivalentOf(subject, 'username') &&
    calls.some(({ text }) => !/token|password|authorization|identity/i.test(text))
  ) {
    yield report(
      'no-token',
      'the app logs in to Nacos and the hook does not, so Nacos will refuse it',
      REPLACE,
    );
  }
}

function* callFaults(subject: Subject, { calls }: Hook, report: Report): Generator<Fault> {
  if (calls.some(canHang)) {
    yield report(
      'no-timeout',
      'a call that hangs uses up the grace period',
      'give curl --max-time 5, or wget -T 5',
    );
  }
  const isMuted = ({ step, text }: Call): boolean =>
    step.redirects.some((file) => file.endsWith('/null')) || text.includes('/dev/null');
  if (calls.some((call) => isMuted(call) && call.step.joint !== '||')) {
    yield report(
      'hidden-errors',
      "the call's output is thrown away, so nobody learns when it fails",
      'send it to the log with >/proc/1/fd/1 2>&1',
    );
  }
  const exposed = findProperty(subject.properties, 'management.endpoints.web.exposure.include')?.literal;
  if (exposed === undefined || exposed.includes('*')) return;
  for (const { text } of calls) {
    const endpoint = /\/actuator\/(shutdown|service-?registry)\b/.exec(text)?.[1];
    if (!endpoint || exposed.toLowerCase().replaceAll('-', '').includes(endpoint.replace('-', ''))) continue;
    yield report(
      'endpoint-not-exposed',
      `the hook calls /actuator/${endpoint}, which the app does not expose`,
      `add ${endpoint} to management.endpoints.web.exposure.include`,
    );
  }
}

function canHang({ step, text }: Call): boolean {
  const limit =
    programOf(step) === 'curl' ? /(^| )(-[a-zA-Z]*m ?\d|--max-time)/ : /(^| )(-[a-zA-Z]*[Tw] ?\d|--timeout)/;
  return !step.program.endsWith('timeout') && step.joint !== '&' && !limit.test(text);
}
