import { LOOPBACK } from '../address.ts';
import type { Policy } from '../model/ports.ts';
import type { Probe } from '../model/probes.ts';
import { allowanceFor, ANY_PROBES, type Allowance } from './probes.ts';

/** Where Istio's proxy connects from. */
const PROXY_ADDRESSES = ['127.0.0.6', '::6'];
const MAX_KUBELETS = 8;

/** Which addresses probes come from, and which stand for more than one app. */
export class ProbeSources {
  private readonly kubelets = new Set<string>();

  /** `probes` is unset if the sidecar has not been told. */
  constructor(
    private readonly policy: Pick<Policy, 'addresses' | 'isShared'>,
    private readonly nodeAddresses: readonly string[],
    private readonly probes?: readonly Probe[],
  ) {}

  /** The sidecar's own probes take the same way as the app's. */
  noteKubelet(address: string): void {
    if (this.kubelets.size < MAX_KUBELETS) this.kubelets.add(address);
  }

  isRelay(address: string): boolean {
    const isForeignLoopback = isLoopback(address) && !this.policy.addresses.some(isLoopback);
    return (
      this.nodeAddresses.includes(address) ||
      this.kubelets.has(address) ||
      PROXY_ADDRESSES.includes(address) ||
      isForeignLoopback
    );
  }

  /** Undefined if no probe comes from there. */
  allowance(address: string, port: number): Allowance | undefined {
    const { addresses, isShared } = this.policy;
    // On a shared address, whatever is local may be a neighbour.
    const isInside = !isShared && (addresses.includes(address) || LOOPBACK.includes(address));
    const isNode = this.nodeAddresses.includes(address);
    const isKubelet = this.kubelets.size > 0 ? this.kubelets.has(address) : isNode;
    // A guess at the probes is too loose for a source, such as a proxy, that all callers may come from.
    if (this.probes === undefined) return isInside || (isNode && isKubelet) ? ANY_PROBES : undefined;
    if (!isInside && !isKubelet) return undefined;
    return allowanceFor(
      this.probes.filter((probe) => (probe.port === undefined ? isInside : isKubelet && probe.port === port)),
    );
  }
}

function isLoopback(address: string): boolean {
  return address.startsWith('127.') || address === '::1';
}
