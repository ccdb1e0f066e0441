import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Sidecar } from '../lab/sidecar.ts';
import { until } from '../lab/wait.ts';
import { READINESS_PATH, type SlowApp } from './app.ts';
import type { Network } from './network.ts';

export const PROBE_PERIOD_MS = 1000;
export const SLEEP_SECONDS = 10;
/** What `inject` writes. */
const GRACE_PERIOD = '80s';

/** What a contender adds to one pod. */
export interface Protection {
  /** What the app waits for before it registers. */
  admission(): Promise<unknown>;
  /** More readiness probes, besides the app's own. */
  readonly probeUrls: readonly string[];
  /** Resolves with the reason why it ended. */
  preStop(): Promise<string>;
  /** The end of the pod, after its app has gone. */
  end(): Promise<unknown>;
}

export interface Contender {
  readonly name: string;
  protect(app: SlowApp, network: Network): Promise<Protection>;
}

/** The recipe at its best: it disables the instance, since Nacos ignores or soon undoes a DELETE. */
export const sleepRecipe: Contender = {
  name: `disable, sleep ${SLEEP_SECONDS}`,
  protect: async (app) => ({
    admission: async () => {},
    probeUrls: [],
    async preStop() {
      await app.operator.disable(app.instance);
      await sleep(SLEEP_SECONDS * 1000);
      return 'the sleep is over';
    },
    end: async () => {},
  }),
};

export const nacosPrestop: Contender = {
  name: 'nacos-prestop',
  async protect(app, network) {
    const sidecar = await startSidecar(app, network);
    return {
      admission: () =>
        until('the sidecar to admit the app', async () => (await sidecar.json('/state')).admitted),
      probeUrls: [`${sidecar.url}/ready`],
      preStop: async () => whyReleased(await sidecar.hook({ localAddress: network.node })),
      end: () => sidecar.terminate(),
    };
  },
};

/** It is told the facts of its pod, as by `inject`. */
function startSidecar(app: SlowApp, network: Network): Promise<Sidecar> {
  const { url, username, password } = app.operator.api.access;
  const sharedDir = mkdtempSync(join(tmpdir(), 'nacos-prestop-demo-'));
  process.setMaxListeners(0).on('exit', () => rmSync(sharedDir, { recursive: true, force: true }));
  const flags = {
    nacos: url,
    username,
    service: app.instance.service,
    ip: app.ip,
    'host-ip': network.node,
    'app-port': app.port,
    'grace-period': GRACE_PERIOD,
    'shared-dir': sharedDir,
    probes: `${app.port}${READINESS_PATH}@${PROBE_PERIOD_MS}ms`,
    'readiness-url': app.url + READINESS_PATH,
    'readiness-period': `${PROBE_PERIOD_MS}ms`,
    ...network.flags,
  };
  // As a group, so that its `ss` ends with it when the demo exits.
  return Sidecar.start(app.ip, network.sidecarPort, flags, {
    env: { PRESTOP_PASSWORD: password },
    group: true,
  });
}

function whyReleased({ outcome, callers }: { outcome: string; callers: { source: string }[] }): string {
  if (outcome !== 'clean') return `the outcome is ${outcome}`;
  const haveAcknowledged = callers.length > 0 && callers.every(({ source }) => source === 'ack');
  return haveAcknowledged ? 'the caller acknowledged' : 'the hold is over';
}
