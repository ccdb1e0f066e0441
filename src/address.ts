import ipaddr from 'ipaddr.js';

export type Range = readonly [ipaddr.IPv4 | ipaddr.IPv6, number];

/** One spelling per address: no brackets, no zone, IPv4 never mapped. Undefined for anything else. */
export function canonicalIp(text: string): string | undefined {
  const bare = text.replace(/^\[|\]|%.*$/g, '');
  // ipaddr.js also takes "8080" and "10.1" for addresses.
  if (!ipaddr.IPv4.isValidFourPartDecimal(bare) && !ipaddr.IPv6.isValid(bare)) return undefined;
  return ipaddr.process(bare).toString();
}

/** Parsing an address costs more than the rest of a probe, and the same few come again and again. */
const spellings = new Map<string, string | undefined>();
const MAX_SPELLINGS = 4_096;

/** The same for an end of a socket, as Node or `ss` spells it. */
export function socketAddress(text: string): string | undefined {
  if (!spellings.has(text)) {
    if (spellings.size >= MAX_SPELLINGS) spellings.clear();
    // A copy: a slice would keep a whole chunk of output alive.
    spellings.set(Buffer.from(text).toString(), canonicalIp(text.replace(/\]%.*$/, ']')));
  }
  return spellings.get(text);
}

/** One spelling for an address or a DNS name. */
export function canonicalHost(text: string): string {
  return canonicalIp(text) ?? text.toLowerCase().replace(/\.$/, '');
}

/** Where an app is registered, when that is not where it listens. */
export interface Alias {
  readonly host: string;
  readonly port?: number;
}

/** A CIDR range, or one address. */
export function parseRange(text: string): Range | undefined {
  const [base = '', bits] = text.split('/');
  const ip = canonicalIp(base);
  if (ip === undefined) return undefined;
  const cidr = `${ip}/${bits ?? (isIpv6(ip) ? 128 : 32)}`;
  return ipaddr.isValidCIDR(cidr) ? ipaddr.parseCIDR(cidr) : undefined;
}

export function inRanges(ip: string, ranges: readonly Range[]): boolean {
  const address = ipaddr.parse(ip);
  return ranges.some(([base, bits]) => base.kind() === address.kind() && address.match(base, bits));
}

/** False for link-local (cloud metadata lives there), multicast and wildcard addresses. */
export function isHostAddress(ip: string): boolean {
  return !['linkLocal', 'multicast', 'broadcast', 'unspecified'].includes(ipaddr.parse(ip).range());
}

export const DEFAULT_SIDECAR_PORT = 18_848;

export const LOOPBACK: readonly string[] = ['127.0.0.1', '::1'];

export const WILDCARDS: readonly string[] = ['0.0.0.0', '::'];

/** In --readiness-url, the pod's own address, which is where the kubelet sends a probe. */
export const POD_HOST = 'pod';

/** Where a program beside it reaches a server that listens on this host. */
export function localHostOf(listenHost = '0.0.0.0'): string {
  return WILDCARDS.includes(listenHost) ? '127.0.0.1' : listenHost;
}

export function isIpv6(ip: string): boolean {
  return ip.includes(':');
}

export function hostPort(ip: string, port: number): string {
  return isIpv6(ip) ? `[${ip}]:${port}` : `${ip}:${port}`;
}

export function portOf({ port, protocol }: URL): number {
  return Number(port || (protocol === 'https:' ? 443 : 80));
}
