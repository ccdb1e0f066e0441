import { isDeepStrictEqual } from 'node:util';
import { Refusal } from '../errors.ts';
import { isEmpty, valueAt } from '../values.ts';
import type { ContainerConfig } from '../workload/container-config.ts';
import type { Handler } from '../workload/pod-template.ts';
import type { Workload } from '../workload/workload.ts';
import type { Earlier } from './earlier.ts';
import { redact } from './redact.ts';

/** Leave to replace a hook holds for that hook only, not for one written since. */
export function refuseToDropHook(
  workload: Workload,
  app: ContainerConfig,
  earlier: Earlier | undefined,
): void {
  const hook = app.container.lifecycle?.preStop;
  const written = valueAt(workload.value, [...app.container.path, 'lifecycle', 'preStop']);
  if (!hook || isEmpty(written) || isDeepStrictEqual(written, earlier?.record.before?.preStop)) return;
  throw new Refusal(
    `container ${app.container.name} already has a preStop hook: pass --replace-hook to replace it (--remove brings it back)\n` +
      redact(describeHook(hook), app).trimEnd().replace(/^/gm, '    '),
  );
}

function describeHook({ exec, httpGet: get, sleep }: Handler): string {
  if (exec) return `exec: ${exec.command.join(' ')}`;
  if (get) return `httpGet: port ${get.port}, path ${get.path ?? '/'}`;
  return sleep ? `sleep: ${sleep.seconds}s` : 'tcpSocket, or a handler that Kubernetes does not know';
}
