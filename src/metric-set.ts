import { Counter, Gauge, Histogram, Registry } from 'prom-client';

interface Description {
  readonly name: string;
  readonly help: string;
  readonly labelNames: string[];
  readonly registers: Registry[];
}

/** Prometheus metrics whose names share a prefix. */
export class MetricSet {
  readonly registry = new Registry();

  constructor(private readonly prefix: string) {}

  counter(name: string, help: string, ...labels: string[]): Counter {
    return new Counter(this.describe(name, help, labels));
  }

  gauge(name: string, help: string, ...labels: string[]): Gauge {
    return new Gauge(this.describe(name, help, labels));
  }

  histogram(name: string, help: string, buckets: number[], ...labels: string[]): Histogram {
    return new Histogram({ ...this.describe(name, help, labels), buckets });
  }

  private describe(name: string, help: string, labelNames: string[]): Description {
    return { name: `${this.prefix}_${name}`, help, labelNames, registers: [this.registry] };
  }
}
