/** Mistakes that spoil any pod's shutdown, whether or not it uses Nacos. */
import { seconds } from '../../duration.ts';
import { isFields, valueAt, type Path } from '../values.ts';
import { gracePeriodOf } from '../workload/pod-template.ts';
import { HOST_NETWORK_HOOK_HOST } from '../workload/sidecar.ts';
import { shutdownWaitsOf } from '../workload/spring.ts';
import { containersOf } from '../workload/workload.ts';
import { locate, pairsNamed } from '../yaml/documents.ts';
import type { WrittenWorkload } from '../yaml/resources.ts';
import { hookPathOf, type Fault, type Subject } from './finding.ts';
import type { Hook } from './hook.ts';
import { programOf, scriptOf } from './script.ts';

const LEAST_DRAIN_MS = 5_000;
const MOVE_IT = "put it at containers[].lifecycle.preStop of the app's container";

export function* misplacedHooks(workload: WrittenWorkload): Generator<Fault> {
  const rule = 'misplaced-hook';
  const keysLike = (path: Path, pattern: RegExp): string[] => {
    const fields = valueAt(workload.value, path);
    return Object.keys(isFields(fields) ? fields : {}).filter((key) => pattern.test(key));
  };
  const stray = (path: Path, pattern: RegExp): Fault[] =>
    keysLike(path, pattern).map((key) => ({
      rule,
      path: [...path, key],
      cause: `Kubernetes knows no ${key} here, so it is rejected or dropped`,
      fix: key.startsWith('termination') ? "put it in the pod's spec, beside containers" : MOVE_IT,
    }));

  const { specPath } = workload;
  for (let depth = 1; depth <= specPath.length; depth++) {
    yield* stray(specPath.slice(0, depth), /^(lifecycle|pre-?stop)$/i);
    if (depth < specPath.length) yield* stray(specPath.slice(0, depth), /^terminationGracePeriodSeconds$/);
  }
  for (const { path, isInit, restartPolicy, lifecycle } of containersOf(workload)) {
    yield* stray(path, /^(?!lifecycle$)([lL]ife[cC]ycle|[pP]re-?[sS]top|terminationGracePeriodSeconds)$/);
    yield* stray([...path, 'lifecycle'], /^(?!(preStop|postStart|stopSignal)$)/);
    yield* stray([...path, 'lifecycle', 'preStop'], /^(?!(exec|httpGet|sleep|tcpSocket)$)/);
    const at = [...path, 'lifecycle'];
    if (isInit && restartPolicy !== 'Always' && lifecycle?.preStop) {
      yield { rule, path: at, cause: 'an init container has ended long before the pod stops', fix: MOVE_IT };
    }
    if (pairsNamed(locate(workload.document, [...workload.path, ...path]).node, 'lifecycle').length > 1) {
      yield {
        rule,
        path: at,
        cause: 'lifecycle is written twice, and only the last counts',
        fix: 'merge the two',
      };
    }
  }
}

export function* brokenHooks(subject: Subject, hook: Hook): Generator<Fault> {
  const path = hookPathOf(subject);
  const { lifecycle, ports } = subject.container;
  const get = lifecycle?.preStop?.httpGet;
  const port = get?.port;
  if (typeof port === 'string' && !/^\d+$/.test(port) && !ports.some(({ name }) => name === port)) {
    yield {
      rule: 'named-port',
      path: [...path, 'httpGet', 'port'],
      cause: `a hook resolves only its own container's port names, and ${port} is not one: SIGTERM comes at once`,
      fix: 'write the port number',
    };
  }
  const neverRuns = (cause: string, fix: string): Fault => ({ rule: 'never-runs', path, cause, fix });
  if (lifecycle?.preStop?.tcpSocket)
    yield neverRuns('the kubelet runs no tcpSocket hook', 'use exec or httpGet');
  if (get && !get.host && subject.workload.pod.spec.hostNetwork) {
    yield neverRuns(
      'the kubelet finds no address for an httpGet hook in a hostNetwork pod, so SIGTERM comes at once',
      `add host: ${HOST_NETWORK_HOOK_HOST} to it`,
    );
  }
  if (hook.ignoredWords.length > 0) {
    yield neverRuns('sh -c runs only its first argument, and ignores the rest', 'join them into one string');
  }
  if (needsShell(hook)) {
    yield neverRuns('the command is shell text, but no shell runs it', 'write it as [sh, -c, "the text"]');
  }
  if (hook.steps.some(({ redirects }) => redirects.includes('-'))) {
    yield neverRuns(
      "YAML's >- is inside the string, so the shell writes to a file named -, or skips the command where it cannot",
      'take >- out of the quotes',
    );
  }
  if (hook.calls.some(({ step }) => step.joint === '&' && /\?\w+=/.test(step.args.at(-1) ?? ''))) {
    yield neverRuns('the shell cuts the URL at its first &, and drops the other parameters', 'quote the URL');
  }
}

function needsShell({ hasShell, steps: [step] }: Hook): boolean {
  if (hasShell || !step) return false;
  return (
    /\s/.test(step.program) ||
    step.args.some((arg) => /^(&&|\|\|?|;)$/.test(arg)) ||
    (/^(curl|wget|sleep)$/.test(programOf(step)) && step.args.some((arg) => /\$[{(]?[A-Za-z_]/.test(arg)))
  );
}

export function* waitFillsGrace(subject: Subject, { waitMs }: Hook): Generator<Fault> {
  const graceMs = gracePeriodOf(subject.workload.pod) * 1000;
  const drainMs = shutdownWaitsOf(subject).totalMs;
  const neededMs = waitMs + Math.max(drainMs, LEAST_DRAIN_MS);
  if (waitMs === 0 || neededMs <= graceMs) return;
  const drain = drainMs > 0 ? `its ${seconds(drainMs)} of shutdown waits` : 'its drain';
  yield {
    rule: 'wait-fills-grace',
    path: hookPathOf(subject),
    cause: `the hook sleeps ${seconds(waitMs)} of a ${seconds(graceMs)} grace period, so SIGKILL cuts the app off in ${drain}`,
    fix: `raise terminationGracePeriodSeconds to the sleep plus the app's drain, ${Math.ceil(neededMs / 1000)} at the least`,
  };
}

/** A shell replaces itself with a lone command. After several, most stay on as PID 1 and ignore SIGTERM. */
export function* swallowedSigterm({ container, environment }: Subject): Generator<Fault> {
  const { hasShell, steps } = scriptOf([...container.command, ...container.args], environment);
  if (!hasShell || steps.length < 2 || steps.some(({ program }) => program === 'exec' || program === 'trap'))
    return;
  yield {
    rule: 'sigterm-swallowed',
    path: [...container.path, container.command.length > 0 ? 'command' : 'args'],
    cause: 'a shell starts the app and may not pass SIGTERM on, so the app would run until SIGKILL',
    fix: 'start the app with exec, as the last command',
  };
}
