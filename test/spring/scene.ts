import { test, type TestContext } from 'vitest';
import { Operator } from '../../lab/clients/operator.ts';
import { type AppOptions, type JavaApp, startApp } from '../../lab/java.ts';
import { startLoad } from '../../lab/load.ts';
import { nodeIp, type Pod } from '../../lab/network.ts';
import { startPodSidecar } from '../../lab/pod-sidecar.ts';
import type { Child } from '../../lab/process.ts';
import { call, NO_SHUTDOWN_SLEEP } from '../../lab/rollout.ts';

export const RUNS = Number(process.env.RUNS ?? 1);
export const GRACE_MS = 90_000;
export const nacos = `${nodeIp()}:8848`;
export const access = { url: `http://${nacos}/nacos` };
export const operator = await Operator.connect(access);

/** A test that runs beside the others, RUNS times over. */
export function scenario(name: string, body: (context: TestContext) => Promise<void>): void {
  test(name, { concurrent: true, repeats: RUNS - 1 }, body);
}

/** One service name for each run of a test, so that no run meets the caches of another. */
export function serviceNames(prefix: string): string[] {
  return Array.from({ length: RUNS }, (_, run) => `${prefix}-${run}`);
}

/** Starts one test's processes, ends them with the test, and shows the sidecars' logs if it fails. */
export function scene({ onTestFinished, onTestFailed, task }: TestContext) {
  const own = <T extends { child: Child }>(started: T) => {
    onTestFinished(() => started.child.signal('SIGKILL'));
    return started;
  };
  return {
    app: async (app: string, options: Omit<AppOptions, 'nacos'>) =>
      own(await startApp(app, { nacos, env: NO_SHUTDOWN_SLEEP, ...options })),

    async sidecar(pod: Pod, ...flags: string[]) {
      const sidecar = await startPodSidecar(pod, [
        '--nacos',
        nacos,
        '--grace-period',
        `${GRACE_MS}ms`,
        ...flags,
      ]);
      onTestFailed(() => console.log(sidecar.child.output));
      return own(sidecar);
    },

    load(caller: JavaApp, service: string, perSecond = 100) {
      const load = startLoad(perSecond, () => call(caller, service));
      onTestFinished(async () => {
        const { failures } = await load.stop();
        const reasons = new Set(failures.map(({ reason }) => reason));
        for (const reason of reasons) process.stdout.write(`${service} lost requests to: ${reason}\n`);
      });
      return load;
    },

    /** Timings are printed and never asserted: they depend on the machine. */
    print(figures: Record<string, number>) {
      const listed = Object.entries(figures).map(([name, value]) => `${name}=${Math.round(value)}`);
      process.stdout.write(`${task.name}: ${listed.join(' ')}\n`);
    },
  };
}

export function timings(report) {
  return { confirmedMs: report.phases.withdrawMs, releasedMs: report.heldMs };
}
