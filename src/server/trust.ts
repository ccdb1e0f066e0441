import { inRanges, LOOPBACK, type Range } from '../address.ts';

export interface TrustOptions {
  readonly nodeAddresses: readonly string[];
  readonly ranges: readonly Range[];
  readonly token?: () => string;
}

/** Who may take the pod out of Nacos. */
export class Trust {
  constructor(private readonly options: TrustOptions) {}

  isTrustedAddress(address: string): boolean {
    const { nodeAddresses, ranges } = this.options;
    return LOOPBACK.includes(address) || nodeAddresses.includes(address) || inRanges(address, ranges);
  }

  /** What would let this request in, or undefined if it is let in. */
  async objection(address: string, authorization = ''): Promise<string | undefined> {
    const { token } = this.options;
    if (token === undefined) {
      return this.isTrustedAddress(address)
        ? undefined
        : 'if this is the kubelet, add it to --host-ip or --trust';
    }
    // Loaded on demand: OpenSSL costs memory that most sidecars never need.
    const { createHash, timingSafeEqual } = await import('node:crypto');
    const digest = (text: string): Buffer => createHash('sha256').update(text).digest();
    const given = /^Bearer +(.*)$/i.exec(authorization)?.[1] ?? '';
    const isRight = given !== '' && timingSafeEqual(digest(given), digest(token()));
    return isRight ? undefined : 'send PRESTOP_TOKEN in an "Authorization: Bearer" header';
  }
}
