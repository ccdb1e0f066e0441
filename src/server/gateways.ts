import ipaddr from 'ipaddr.js';
import { readProc } from './proc.ts';

/** Some network plugins make the kubelet's requests come from the pod's gateway. */
export function defaultGateways(): string[] {
  return gatewaysIn(readProc('net/route'), readProc('net/ipv6_route'));
}

export function gatewaysIn(routes: string, ipv6Routes: string): string[] {
  const bytes = (hex = ''): number[] => [...Buffer.from(hex, 'hex')];
  // The IPv4 table is in the machine's byte order, which is little-endian on amd64 and arm64.
  const v4 = [...routes.matchAll(/^\S+\t0{8}\t(\w{8})\t.*\t0{8}\t/gm)].map(([, hex]) => bytes(hex).reverse());
  const v6 = [...ipv6Routes.matchAll(/^0{32} 00 0{32} 00 (\w{32})/gm)].map(([, hex]) => bytes(hex));
  return [...v4, ...v6]
    .filter((gateway) => gateway.some(Boolean))
    .map((each) => ipaddr.fromByteArray(each).toString());
}
