import { MetricSet } from '../metric-set.ts';
import { RESULTS, type Admission } from './admission/admit.ts';
import type { Owner } from './pods.ts';
import { VERDICTS, type Verdict } from './verdicts/verdict.ts';

const BY_WORKLOAD = ['namespace', 'kind', 'workload'];

const labelsOf = ({ namespace, kind, name }: Owner): Record<string, string> => ({
  namespace,
  kind,
  workload: name,
});

export interface Snapshot {
  readonly unprotected: readonly { readonly owner: Owner; readonly reason: string }[];
  readonly certificateExpiresAt: number | undefined;
}

/** Every replica sees every pod, so queries take the `max` over replicas. */
export class WebhookMetrics {
  private readonly all = new MetricSet('nacos_prestop_webhook');
  private readonly reviews = this.all.counter('reviews_total', 'Reviewed pods by result', 'result');
  private readonly verdicts = this.all.counter(
    'verdicts_total',
    'Stopped pods by outcome',
    ...BY_WORKLOAD,
    'outcome',
  );
  private readonly held = this.all.histogram(
    'held_seconds',
    'How long hooks were held',
    [2.5, 5, 15, 40, 60],
    ...BY_WORKLOAD,
  );
  private readonly unprotected = this.all.gauge(
    'unprotected_pods',
    'Pods of labelled namespaces with no sidecar',
    ...BY_WORKLOAD,
    'reason',
  );
  private readonly expiry = this.all.gauge(
    'certificate_expiry_timestamp_seconds',
    'When the served certificate ends',
  );

  constructor() {
    for (const result of RESULTS) this.reviews.inc({ result }, 0);
  }

  get contentType(): string {
    return this.all.registry.contentType;
  }

  countReview(result: Admission['result']): void {
    this.reviews.inc({ result });
  }

  /** `increase` misses the first count of a series that does not begin at 0. */
  expect(owner: Owner): void {
    for (const outcome of VERDICTS) this.verdicts.inc({ ...labelsOf(owner), outcome }, 0);
  }

  forget(owner: Owner): void {
    for (const outcome of VERDICTS) this.verdicts.remove({ ...labelsOf(owner), outcome });
    this.held.remove(labelsOf(owner));
  }

  countVerdict(owner: Owner, { outcome, heldMs }: Verdict): void {
    this.verdicts.inc({ ...labelsOf(owner), outcome });
    if (heldMs !== undefined) this.held.observe(labelsOf(owner), heldMs / 1000);
  }

  render({ unprotected, certificateExpiresAt = 0 }: Snapshot): Promise<string> {
    this.unprotected.reset();
    for (const { owner, reason } of unprotected) this.unprotected.inc({ ...labelsOf(owner), reason });
    this.expiry.set(certificateExpiresAt / 1000);
    return this.all.registry.metrics();
  }
}
