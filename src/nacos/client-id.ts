import { canonicalIp, isIpv6 } from '../address.ts';

const GRPC_CLIENT_ID = /^\d+_(?<ip>.+)_\d+$/;
const HTTP_CLIENT_ID = /^(?<ip>.+):\d+#(true|false)$/;

export function isGrpcClient(id: string): boolean {
  return GRPC_CLIENT_ID.test(id);
}

/** For a gRPC client, the address that Nacos sees, which a proxy or NAT hides. For an HTTP one, its instance's. */
export function addressOfClient(id: string): string {
  const { ip = '' } = (GRPC_CLIENT_ID.exec(id) ?? HTTP_CLIENT_ID.exec(id))?.groups ?? {};
  // Parsing thousands of IPv4 addresses, which have one spelling, would cost more than the request.
  return isIpv6(ip) ? (canonicalIp(ip) ?? '') : ip;
}
