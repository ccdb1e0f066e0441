import { setTimeout as sleep } from 'node:timers/promises';
import type { V1Pod } from '@kubernetes/client-node';
import type { Operator } from '../../lab/clients/operator.ts';
import { call, reach } from '../../lab/kubelet/java.ts';
import { eventually, Namespace } from '../../lab/kubelet/namespace.ts';
import { startLoad, type Load } from '../../lab/load.ts';
import type { Contender } from '../contenders.ts';
import { sum } from '../statistics.ts';
import type { Case, Workload } from './cases.ts';
import { manifestOf } from './manifest.ts';
import { PodLog, type Stop } from './pod-log.ts';

const PER_SECOND = 5;
/** A stock caller may route to a pod for 35 s after that has gone. */
const TAIL_MS = 38_000;

export interface Result {
  case: string;
  contender: string;
  sent: number;
  lost: number;
  firstLoss?: string;
  kills: number;
  /** From the command until the last stopped pod had gone, and until its replacements were ready too. */
  goneMs: number;
  endMs: number;
  terminatingMs: number;
  stops: Stop[];
  /** What makes this result worthless: a fault of the set-up, not of the contender. */
  spoiledBy: string[];
}

interface Acted {
  startedAt: number;
  readyAt: number;
  sentBefore: number;
  stops: Stop[];
}

/** One case with one contender: a workload in a namespace of its own. */
export class Trial {
  private loads: Load[] = [];

  private constructor(
    readonly given: Case,
    readonly contender: Contender,
    private readonly workload: Workload,
  ) {}

  static async start(given: Case, contender: Contender, nacos: Operator): Promise<Trial> {
    const namespace = await Namespace.create('privileged');
    const name = `${given.id}-${contender.id}`;
    await namespace.apply(await manifestOf(name, given, contender));
    const pods = await namespace.readyPods(name, given.replicas);
    await eventually(
      `${name} to be listed`,
      async () => (await nacos.view({ service: name })).length === pods.length,
    );
    return new Trial(given, contender, { namespace, name, kind: given.kind, pods });
  }

  /** Resolves when each caller has reached each pod, and goes on calling. */
  async load(callers: V1Pod[]): Promise<void> {
    const { name, pods } = this.workload;
    for (const caller of callers) for (const pod of pods) await reach(caller, name, pod);
    this.loads = callers.map((caller) => startLoad(PER_SECOND, () => call(caller, name)));
  }

  async act(): Promise<Acted> {
    const log = await PodLog.follow(this.workload.namespace);
    const sentBefore = sum(this.loads.map(({ sent }) => sent));
    const startedAt = Date.now();
    await this.given.act(this.workload);
    const readyAt = Date.now();
    const haveGone = (): boolean =>
      log.stops.length >= this.given.stops && log.stops.every(({ goneAt }) => goneAt);
    await eventually('the stopped pods to go', haveGone);
    log.close();
    return { startedAt, readyAt, sentBefore, stops: log.stops };
  }

  /** Lets the callers' caches run out, counts, and removes the workload. */
  async finish({ startedAt, readyAt, sentBefore, stops }: Acted): Promise<Result> {
    const { namespace, kind } = this.workload;
    await sleep(TAIL_MS);
    const counts = await Promise.all(this.loads.map((load) => load.stop()));
    const failedHooks = (await namespace.warnings()).filter((line) => line.startsWith('FailedPreStopHook'));
    await namespace.kubectl(['delete', `${kind},pods`, '--all', '--now', '--wait=false']);

    const failures = counts.flatMap((count) => count.failures);
    const lost = failures.filter(({ at }) => at >= startedAt);
    const goneAt = Math.max(...stops.map((stop) => stop.goneAt!));
    return {
      case: this.given.id,
      contender: this.contender.id,
      sent: sum(counts.map(({ sent }) => sent)) - sentBefore,
      lost: lost.length,
      firstLoss: lost[0]?.reason,
      kills: stops.filter(({ wasKilled }) => wasKilled).length,
      goneMs: goneAt - startedAt,
      endMs: Math.max(goneAt, readyAt) - startedAt,
      terminatingMs: sum(stops.map((stop) => stop.goneAt! - stop.startedAt)),
      stops,
      spoiledBy: [
        ...failedHooks,
        ...(failures.length > lost.length ? ['it lost requests before it began'] : []),
      ],
    };
  }
}
