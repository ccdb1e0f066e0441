import { lookup } from 'node:dns/promises';
import { canonicalIp, inRanges, type Range } from '../address.ts';
import type { Clock } from '../model/ports.ts';

const MAX_AGE_MS = 5_000;

/** The peers named in --ignore-peers. A name that does not resolve ignores nobody. */
export class IgnoredPeers {
  private readonly ranges: Range[];
  private readonly names: string[];
  private resolved = new Set<string | undefined>();
  private resolvedAt = -Infinity;

  constructor(
    entries: readonly (Range | string)[],
    private readonly clock: Clock,
  ) {
    this.ranges = entries.filter((entry) => typeof entry !== 'string');
    this.names = entries.filter((entry) => typeof entry === 'string');
  }

  has(address: string): boolean {
    return this.resolved.has(address) || (this.ranges.length > 0 && inRanges(address, this.ranges));
  }

  async refresh(): Promise<void> {
    if (this.clock.now() - this.resolvedAt < MAX_AGE_MS) return;
    this.resolvedAt = Infinity;
    const found = await Promise.all(this.names.map((name) => lookup(name, { all: true }).catch(() => [])));
    this.resolved = new Set(found.flat().map(({ address }) => canonicalIp(address)));
    this.resolvedAt = this.clock.now();
  }
}
