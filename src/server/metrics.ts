import { Counter, Gauge, Histogram, Registry } from 'prom-client';
import { longestHoldMs } from '../model/grace-period.ts';
import { ACCESS_PROBLEMS, type RegistryError } from '../model/ports.ts';
import { expectedVerdict } from '../sidecar/forecast.ts';
import { OUTCOMES, type Report } from '../sidecar/report.ts';
import type { Sidecar } from '../sidecar/sidecar.ts';
import { PUBLIC_STATES, REASONS } from '../sidecar/state.ts';

const PHASES = ['withdraw', 'hold', 'signal'] as const;

interface Description {
  readonly name: string;
  readonly help: string;
  readonly labelNames: string[];
  readonly registers: Registry[];
}

/** No label holds an address or a name: the route is open to anyone. */
export class Metrics {
  private readonly registry = new Registry();
  private readonly shutdowns = new Counter(this.about('shutdowns_total', 'Shutdowns by outcome', 'outcome'));
  private readonly errors = new Counter(this.about('nacos_errors_total', 'Failed calls to Nacos', 'kind'));
  private readonly phases = new Histogram({
    ...this.about('phase_seconds', 'Time in each phase of a shutdown', 'phase'),
    buckets: [0.1, 1, 2.5, 5, 15, 40, 60],
  });
  private readonly callers = this.gauge('callers', 'Callers in the latest shutdown');
  private readonly registrations = this.gauge('registrations', "Registrations at the pod's addresses");
  private readonly canWithdraw = this.gauge('can_withdraw', '1 if Nacos would take a write now');
  private readonly access = this.gauge('nacos_access', '1 for how the latest check of Nacos ended', 'access');
  private readonly fits = this.gauge('hold_fits', '1 if the expected hold fits the grace period');
  private readonly expectedHold = this.gauge('expected_hold_seconds', 'How long a hook would be held now');
  private readonly state = this.gauge('state', '1 for the state that the sidecar is in', 'state');
  private readonly out = this.gauge('out', '1 for the reason why the pod is out of Nacos', 'reason');

  constructor() {
    for (const outcome of OUTCOMES) this.shutdowns.inc({ outcome }, 0);
    for (const kind of ACCESS_PROBLEMS) this.errors.inc({ kind }, 0);
  }

  get contentType(): string {
    return this.registry.contentType;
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
    return this.registry.metrics();
  }

  private gauge(name: string, help: string, ...labels: string[]): Gauge {
    return new Gauge(this.about(name, help, ...labels));
  }

  private about(name: string, help: string, ...labelNames: string[]): Description {
    return { name: `nacos_prestop_${name}`, help, labelNames, registers: [this.registry] };
  }
}
