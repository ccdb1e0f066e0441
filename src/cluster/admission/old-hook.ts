import { hookOf } from '../../manifest/check/hook.ts';
import { programOf, type Step } from '../../manifest/check/script.ts';
import { WITHDRAWAL, type ContainerConfig } from '../../manifest/workload/container-config.ts';

const IDLE_PROGRAM = /^(sleep|echo|printf|exit|true|:|set|export|date|hostname|\[|test)$/;
/** MSE's own recipe writes to /tmp/null. */
const LOG = /^(\d|\/dev\/(null|stdout|stderr)|\/tmp\/null|\/proc\/1\/fd\/\d|.*\.log)$/;

/** True if the app's hook only waits or leaves Nacos. One that also signals the app or saves files is not ours to drop. */
export function isHookReplaceable(app: ContainerConfig): boolean {
  const handler = app.container.lifecycle?.preStop;
  if (!handler) return true;
  if (handler.httpGet) return WITHDRAWAL.test(`:${handler.httpGet.port}${handler.httpGet.path}`);
  const { steps, calls } = hookOf(handler, app);
  const leaves = (step: Step): boolean =>
    calls.some(
      (call) =>
        call.step === step &&
        WITHDRAWAL.test(call.text) &&
        step.args.every((arg) => !arg.includes('://') || WITHDRAWAL.test(arg)),
    );
  return steps.every((step) => (isIdle(step) || leaves(step)) && step.redirects.every((to) => LOG.test(to)));
}

function isIdle(step: Step): boolean {
  const readsVariables = /^(\.|source)$/.test(step.program) && /(\.env|profile)$/.test(step.args[0] ?? '');
  return readsVariables || IDLE_PROGRAM.test(programOf(step));
}
