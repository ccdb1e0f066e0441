import type { V1Namespace, V1Pod } from '@kubernetes/client-node';
import pLimit from 'p-limit';
import { messageOf } from '../../errors.ts';
import type { Clock, Log } from '../../model/ports.ts';
import type { Choices } from '../admission/annotations.ts';
import { sidecarOf } from '../admission/select.ts';
import { pathOf, statusOf, type Api } from '../api.ts';
import { follow } from '../follow.ts';
import type { Snapshot, WebhookMetrics } from '../metrics.ts';
import { hasEnded, isLive, keyOf, LABELLED, ownAddressesOf, ownerOf, type Owner } from '../pods.ts';
import { protectionOf, type Protection } from '../protection.ts';
import { post, unprotectedNotice, verdictNotice, type Notice } from './events.ts';
import { verdictOf } from './verdict.ts';

const CALLS_AT_ONCE = 4;
const RETRY_PAUSES_MS = [1_000, 5_000, 25_000];
const UNPROTECTED: readonly Protection['result'][] = ['missed', 'refused', 'opted-out'];

/** All that is kept of a pod. */
interface Seen {
  readonly owner: Owner;
  readonly sidecarName: string | undefined;
  addresses: readonly string[];
  isLive: boolean;
  isJudged: boolean;
  /** Set once the pod has been seen in a labelled namespace. */
  protection?: Protection['result'];
}

export interface PodWatchOptions {
  readonly api: Api;
  readonly clock: Clock;
  readonly log: Log;
  readonly metrics: WebhookMetrics;
  readonly defaults: Choices;
  readonly signal: AbortSignal;
}

/** Turns stopped pods into verdicts, and finds the pods that the webhook missed. */
export class PodWatch {
  private readonly pods = new Map<string, Seen>();
  /** The labelled namespaces' names, by uid. */
  private readonly labelled = new Map<string, string>();
  /** The workloads that have series, and whether they had no pod at the last sweep. */
  private readonly counted = new Map<string, { readonly owner: Owner; readonly wasGone: boolean }>();
  private readonly calls = pLimit(CALLS_AT_ONCE);

  constructor(private readonly options: PodWatchOptions) {}

  async run(): Promise<void> {
    await Promise.all([
      follow<V1Pod>(this.options, pathOf('pods'), {
        changed: (pod) => this.note(pod, false),
        deleted: (pod) => this.note(pod, true),
        listed: (uids) => keepOnly(this.pods, uids),
      }),
      follow<V1Namespace>(
        this.options,
        pathOf('namespaces'),
        {
          changed: ({ metadata: { uid = '', name = '' } = {} }) => {
            // Too little is kept of a pod to assess it later.
            if (!this.labelled.has(uid))
              this.retry(`read the pods of ${name}`, () =>
                this.options.api.each<V1Pod>(pathOf('pods', name), (pod) => this.assess(pod)),
              );
            this.labelled.set(uid, name);
          },
          deleted: ({ metadata }) => void this.labelled.delete(metadata?.uid ?? ''),
          listed: (uids) => keepOnly(this.labelled, uids),
        },
        LABELLED,
      ),
    ]);
  }

  get unprotected(): Snapshot['unprotected'] {
    const names = new Set(this.labelled.values());
    return [...this.pods.values()].flatMap(({ owner, isLive: live, protection: reason }) =>
      live && reason && UNPROTECTED.includes(reason) && names.has(owner.namespace) ? [{ owner, reason }] : [],
    );
  }

  /** Drops the series of workloads that have had no pod for two sweeps. */
  sweep(): void {
    const present = new Set(Array.from(this.pods.values(), ({ owner }) => keyOf(owner)));
    for (const [key, { owner, wasGone }] of this.counted) {
      this.counted.set(key, { owner, wasGone: !present.has(key) });
      if (!wasGone || present.has(key)) continue;
      this.counted.delete(key);
      this.options.metrics.forget(owner);
    }
  }

  private note(pod: V1Pod, isDeleted: boolean): void {
    const uid = pod.metadata?.uid ?? '';
    const seen = this.pods.get(uid) ?? this.firstSight(pod);
    if (isDeleted) this.pods.delete(uid);
    else this.pods.set(uid, seen);
    seen.addresses = ownAddressesOf(pod);
    seen.isLive = isLive(pod) && !isDeleted;
    this.assess(pod);

    if (seen.isJudged || seen.sidecarName === undefined || !(isDeleted || hasEnded(pod))) return;
    seen.isJudged = true;
    const verdict = verdictOf(pod, seen.sidecarName);
    if (!verdict) return;
    this.options.metrics.countVerdict(seen.owner, verdict);
    const caller = this.pods.values().find(({ addresses }) => addresses.includes(verdict.slowest ?? ''));
    this.tell(pod, verdictNotice(pod, verdict, caller?.owner));
  }

  private assess(pod: V1Pod): void {
    const { defaults, clock } = this.options;
    const seen = this.pods.get(pod.metadata?.uid ?? '');
    if (!seen?.isLive || seen.protection || ![...this.labelled.values()].includes(seen.owner.namespace))
      return;
    const protection = protectionOf(pod, true, defaults);
    seen.protection = protection.result;
    if (protection.result === 'missed' || protection.result === 'refused')
      this.tell(pod, unprotectedNotice(pod, protection, clock.epoch()));
  }

  private firstSight(pod: V1Pod): Seen {
    const owner = ownerOf(pod);
    const sidecarName = sidecarOf(pod)?.name;
    if (sidecarName !== undefined) {
      this.options.metrics.expect(owner);
      this.counted.set(keyOf(owner), { owner, wasGone: false });
    }
    // An evicted pod may be kept for weeks, and its verdict is not news.
    return { owner, sidecarName, addresses: [], isLive: true, isJudged: hasEnded(pod) };
  }

  private tell({ metadata }: V1Pod, notice: Notice): void {
    const { api, clock } = this.options;
    const at = clock.epoch();
    this.retry(`write the Event "${notice.message}"`, () => post(api, { metadata }, notice, at));
  }

  private retry(what: string, call: () => Promise<unknown>, [pauseMs, ...pauses] = RETRY_PAUSES_MS): void {
    const { clock, log, signal } = this.options;
    this.calls(call).catch(async (error: unknown) => {
      // A namespace that is being deleted takes no Events.
      const isFinal = pauseMs === undefined || signal.aborted || [403, 404].includes(statusOf(error) ?? 0);
      if (isFinal) return log.warn({ error: messageOf(error) }, `cannot ${what}`);
      await clock.sleep(pauseMs, signal);
      this.retry(what, call, pauses);
    });
  }
}

function keepOnly(objects: Map<string, unknown>, uids: ReadonlySet<string>): void {
  for (const uid of objects.keys()) if (!uids.has(uid)) objects.delete(uid);
}
