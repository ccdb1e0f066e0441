import type { Operator } from '../lab/clients/operator.ts';
import { send } from '../lab/http.ts';
import { until } from '../lab/wait.ts';
import { hostPort } from '../src/address.ts';
import { READINESS_PATH, SlowApp } from './app.ts';
import { PROBE_PERIOD_MS, type Contender } from './contenders.ts';
import type { Network } from './network.ts';

export interface Deployment {
  readonly operator: Operator;
  readonly network: Network;
  readonly contender: Contender;
  readonly service: string;
}

export interface Pod {
  /** As the caller knows it. */
  readonly host: string;
  /** The preStop hook, then SIGTERM. Resolves when the app has gone. */
  stop(): Promise<{ hookMs: number; reason: string }>;
  /** Resolves when the rest of a stopped pod has gone too. */
  end(): Promise<unknown>;
}

/** Does a kubelet's work. Resolves when the pod is Ready. */
export async function startPod(deployment: Deployment, warmUpMs: number): Promise<Pod> {
  const { operator, network, contender, service } = deployment;
  const ip = network.newPodAddress();
  const app = new SlowApp(operator, { service, ip, port: await network.newAppPort() });
  const protection = await contender.protect(app, network);

  const passes = async (url: string) => (await send(url, { localAddress: network.node })).status === 200;
  const probe = (url: string) => until(`${url} to pass`, () => passes(url), { intervalMs: PROBE_PERIOD_MS });
  await Promise.all([
    app.boot(warmUpMs, () => protection.admission()),
    ...[app.url + READINESS_PATH, ...protection.probeUrls].map(probe),
  ]);

  return {
    host: hostPort(ip, app.port),
    async stop() {
      const hookAt = performance.now();
      const reason = await protection.preStop();
      const hookMs = performance.now() - hookAt;
      await app.stop();
      return { hookMs, reason };
    },
    end: () => protection.end(),
  };
}
