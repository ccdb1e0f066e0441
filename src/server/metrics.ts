import { MetricSet } from '../metric-set.ts';
import { longestHoldMs } from '../model/grace-period.ts';
import { ACCESS_PROBLEMS, type RegistryError } from '../model/ports.ts';
import { expectedVerdict } from '../sidecar/forecast.ts';
import { OUTCOMES, type Report } from '../sidecar/report.ts';
import type { Sidecar } from '../sidecar/sidecar.ts';
import { PUBLIC_STATES, REASONS } from '../sidecar/state.ts';

const PHASES = ['withdraw', 'hold', 'signal'] as const;

/** No label holds an address or a name: the route is open to anyone. */
export class Metrics {
  private readonly all = new MetricSet('nacos_prestop');
  private readonly shutdowns = this.all.counter('shutdowns_total', 'Shutdowns by outcome', 'outcome');
  private readonly errors = this.all.counter('nacos_errors_total', 'Failed calls to Nacos', 'kind');
  private readonly phases = this.all.histogram(
    'phase_seconds',
    'Time in each phase of a shutdown',
    [0.1, 1, 2.5, 5, 15, 40, 60],
    'phase',
  );
  private readonly callers = this.all.gauge('callers', 'Callers in the latest shutdown');
  private readonly registrations = this.all.gauge('registrations', "Registrations at the pod's addresses");
  private readonly canWithdraw = this.all.gauge('can_withdraw', '1 if Nacos would take a write now');
  private readonly access = this.all.gauge(
    'nacos_access',
    '1 for how the latest check of Nacos ended',
    'access',
  );
  private readonly fits = this.all.gauge('hold_fits', '1 if the expected hold fits the grace period');
  private readonly expectedHold = this.all.gauge(
    'expected_hold_seconds',
    'How long a hook would be held now',
  );
  private readonly state = this.all.gauge('state', '1 for the state that the sidecar is in', 'state');
  private readonly out = this.all.gauge('out', '1 for the reason why the pod is out of Nacos', 'reason');

  constructor() {
    for (const outcome of OUTCOMES) this.shutdowns.inc({ outcome }, 0);
    for (const kind of ACCESS_PROBLEMS) this.errors.inc({ kind }, 0);
  }

  get contentType(): string {
    return this.all.registry.contentType;
  }

  countShutdown({ outcome, phases, callerCount }: Report): void {
    this.shutdowns.inc({ outcome });
    this.callers.set(callerCount);
    for (const phase of PHASES) this.phases.observe({ phase }, phases[`${phase}Ms`] / 1000);
  }

  countError({ access }: RegistryError): void {
    this.errors.inc({ kind: access });
  }

  render({ known, publicState: { state, admitted, reason } }: Sidecar): Promise<string> {
    const status = known.registrations.areNone ? 'ok' : known.access.status;
    const expectedHoldMs = expectedVerdict(known).releaseAt;
    this.registrations.set(known.registrations.all.length);
    this.canWithdraw.set(Number(status === 'ok'));
    this.fits.set(Number(expectedHoldMs <= longestHoldMs(known.world.policy)));
    this.expectedHold.set(expectedHoldMs / 1000);
    for (const access of ['ok', ...ACCESS_PROBLEMS]) this.access.set({ access }, Number(access === status));
    for (const each of PUBLIC_STATES) this.state.set({ state: each }, Number(each === state));
    for (const each of REASONS) this.out.set({ reason: each }, Number(!admitted && each === reason));
    return this.all.registry.metrics();
  }
}
