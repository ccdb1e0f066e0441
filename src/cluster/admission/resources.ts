/** The sidecar's requests and limits. A value that the API server refuses would block the pod. */
import { valueAt, withValue } from '../../manifest/values.ts';
import { UsageError } from '../../settings/parse.ts';

export const QUANTITIES = {
  'cpu-request': ['resources', 'requests', 'cpu'],
  'cpu-limit': ['resources', 'limits', 'cpu'],
  'memory-request': ['resources', 'requests', 'memory'],
  'memory-limit': ['resources', 'limits', 'memory'],
} as const;

const UNITS = { '': 1, m: 1e-3, k: 1e3, M: 1e6, G: 1e9, Ki: 2 ** 10, Mi: 2 ** 20, Gi: 2 ** 30 };
const LEAST_MEMORY = '64Mi';

export function withResources(container: unknown, choices: Readonly<Record<string, string>>): unknown {
  let changed = container;
  for (const [name, path] of Object.entries(QUANTITIES)) {
    const value = choices[name];
    if (value === undefined) continue;
    if (Number.isNaN(amountOf(value)))
      throw new UsageError(`--${name} is not a quantity: write one such as 100m or 128Mi`);
    changed = withValue(changed, path, value);
  }
  const amount = (name: keyof typeof QUANTITIES): number => amountOf(valueAt(changed, QUANTITIES[name]));
  if (amount('memory-limit') < amountOf(LEAST_MEMORY))
    throw new UsageError(`--memory-limit is too low: write ${LEAST_MEMORY} or more`);
  for (const resource of ['cpu', 'memory'] as const) {
    if (amount(`${resource}-request`) > amount(`${resource}-limit`))
      throw new UsageError(`--${resource}-request is above the limit: raise --${resource}-limit`);
  }
  return changed;
}

function amountOf(quantity: unknown): number {
  const [, number, unit = ''] = /^(\d{1,12}(?:\.\d{1,3})?)(m|k|M|G|Ki|Mi|Gi)?$/.exec(String(quantity)) ?? [];
  return Number(number) * UNITS[unit as keyof typeof UNITS];
}
