import { lookup } from 'node:dns/promises';
import { canonicalHost, canonicalIp, isIpv6, type Alias } from '../address.ts';
import type { Clock, Policy } from '../model/ports.ts';
import { within } from '../waiting.ts';

const DNS_PATIENCE_MS = 1_000;

/** The entries of --registers-as that stand for this pod alone. Disabling a shared name would hit every replica. */
export class Aliases {
  private readonly shared = new Set<Alias>();

  constructor(
    private readonly all: readonly Alias[],
    private readonly policy: Pick<Policy, 'addresses' | 'appPorts' | 'podName'>,
    private readonly hostAddresses: readonly string[],
    private readonly clock: Clock,
    private readonly resolve: (name: string) => Promise<string[]> = addressesOf,
  ) {}

  get warnings(): string[] {
    return Array.from(this.shared, whyKept);
  }

  /** A registration that was found while its name led to this pod alone is still on record. */
  refuseShared(host: string): void {
    for (const alias of this.shared) if (alias.host === canonicalHost(host)) throw new Error(whyKept(alias));
  }

  get own(): Alias[] {
    return this.all.filter((alias) => !this.shared.has(alias));
  }

  /** A name that has once led elsewhere stays shared: a Service's may lead to this pod alone for a while. */
  async check(): Promise<void> {
    const doubtful = this.own.filter((alias) => !this.isPlainlyOwn(alias));
    if (doubtful.length === 0) return;
    await within(this.clock, DNS_PATIENCE_MS, Promise.all(doubtful.map((alias) => this.checkOne(alias))));
  }

  private isPlainlyOwn({ host }: Alias): boolean {
    return canonicalIp(host) !== undefined || host.split('.')[0] === this.policy.podName.toLowerCase();
  }

  private async checkOne(alias: Alias): Promise<void> {
    const { addresses, appPorts } = this.policy;
    const found = await this.resolve(alias.host).catch(() => []);
    const foreign = found.filter((each) => !addresses.includes(each) && !this.hostAddresses.includes(each));
    // A container is not told its host's address, so a name with a published port may lead to one unknown host.
    const isPublished = alias.port !== undefined && appPorts.length > 0 && !appPorts.includes(alias.port);
    const isOneHost = isPublished && new Set(found.map(isIpv6)).size === found.length;
    if (foreign.length > 0 && !isOneHost) this.shared.add(alias);
  }
}

function whyKept({ host }: Alias): string {
  return `${host} also leads to other pods, so it is never disabled: have the app register its own address`;
}

async function addressesOf(name: string): Promise<string[]> {
  return [
    ...new Set((await lookup(name, { all: true })).flatMap(({ address }) => canonicalIp(address) ?? [])),
  ];
}
