import { canonicalIp } from '../address.ts';
import { groupBy } from '../collections.ts';
import { PUBLIC_NAMESPACE } from '../model/names.ts';
import type { ServiceId, Subscriber } from '../model/ports.ts';
import { inParallel } from '../waiting.ts';
import type { Api, SubscribedClient } from './api.ts';
import { addressOfClient, isGrpcClient } from './client-id.ts';
import type { Cluster } from './cluster.ts';

/** Nacos 2 needs a request for each address. Beyond this many, its list of all clients is the cheaper start. */
const FEW_ADDRESSES = 4;
const MAX_ADDRESSES = 64;

type Clients = NonNullable<Api['clients']>;

/** Adds the clients behind the gRPC rows. Each node knows only its own, and a failure only leaves some out. */
export async function withClients(
  cluster: Cluster,
  service: ServiceId,
  rows: readonly Subscriber[],
): Promise<readonly Subscriber[]> {
  const addresses = [...new Set(rows.filter(({ isUdp }) => !isUdp).map(({ address }) => address))];
  if (addresses.length === 0) return rows;
  const answers = await cluster
    .all(async ({ clients }) => (clients ? askNode(clients, service, addresses).catch(() => []) : []))
    .catch(() => undefined);
  const byAddress = groupBy(answers?.values.flat() ?? [], ({ address }) => address);

  return rows.map((row) => {
    const behind = byAddress.get(row.address)?.filter(({ agent = row.agent }) => agent === row.agent) ?? [];
    return row.isUdp || behind.length === 0
      ? row
      : { ...row, clients: [...new Set(behind.map(({ id }) => id))] };
  });
}

async function askNode(
  clients: Clients,
  service: ServiceId,
  addresses: string[],
): Promise<SubscribedClient[]> {
  if (!clients.needsAddress) return clients.subscribed(service);
  const ids = addresses.length > FEW_ADDRESSES ? await clients.list(PUBLIC_NAMESPACE) : [];
  const connected = groupBy(ids.filter(isGrpcClient), addressOfClient);
  const idsAt = (address: string): string[] => connected.get(canonicalIp(address) ?? address) ?? [];

  const found = addresses.flatMap((address) => {
    const [id, ...more] = idsAt(address);
    return id !== undefined && more.length === 0 ? [{ id, address }] : [];
  });
  // Those with several connections come first. One with none is behind NAT, or on another node.
  const unclear = addresses
    .filter((address) => idsAt(address).length !== 1)
    .sort((a, b) => idsAt(b).length - idsAt(a).length);
  await inParallel(unclear.slice(0, MAX_ADDRESSES), async (address) => {
    found.push(...(await clients.subscribed(service, address)));
  });
  return found;
}
