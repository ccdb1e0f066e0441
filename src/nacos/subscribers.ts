import { canonicalIp } from '../address.ts';
import { uniqueBy } from '../collections.ts';
import { messageOf } from '../errors.ts';
import type { ServiceId, Subscriber, Subscribers } from '../model/ports.ts';
import type { Api, Member } from './api.ts';
import type { Cluster } from './cluster.ts';
import { EMPTY_NAMESPACE } from './empty-namespace.ts';
import type { Turn } from './node.ts';
import { withClients } from './subscriber-clients.ts';

const PAGE_SIZE = 2_000;
const MAX_PAGES = 10;

interface CountedSubscribers extends Subscribers {
  /** Rows of similarly named services count towards the server's caps too. */
  readonly total: number;
}

/** `members` is the state of the cluster, if the role may read it. An idle sidecar, with `turn`, skips the clients. */
export async function readSubscribers(
  cluster: Cluster,
  service: ServiceId,
  members: readonly Member[] | undefined,
  turn?: Turn,
): Promise<Subscribers> {
  if (service.namespace === EMPTY_NAMESPACE) {
    return { rows: [], doubt: 'Nacos shows no subscribers of the namespace ""' };
  }
  const { rows, doubt } = await readRows(cluster, service, members, turn);
  return {
    rows: (turn ? rows : await withClients(cluster, service, rows))
      // The address is whatever the subscriber reported.
      .map((row) => ({ ...row, address: canonicalIp(row.address) ?? row.address })),
    doubt,
  };
}

/**
 * A node gathers its peers' subscribers, but silently skips a peer that is down, stalls on one that hangs,
 * and cuts off a long list.
 */
async function readRows(
  cluster: Cluster,
  service: ServiceId,
  members: readonly Member[] | undefined,
  turn?: Turn,
): Promise<Subscribers> {
  const isAlone = members?.length === 1;
  const down = members?.some(({ state }) => state !== 'UP') ? 'a Nacos node is down' : undefined;

  async function gather(api: Api): Promise<Subscribers> {
    const { rows, total, doubt } = await readPages(api, service, !isAlone);
    const isCut = !isAlone && total >= (api.peerRowCap ?? Infinity);
    return {
      rows,
      doubt: doubt ?? down ?? (isCut ? 'Nacos may have cut off the subscriber list' : undefined),
    };
  }

  async function askEachNode(why: string | undefined): Promise<Subscribers> {
    const { values, doubt } = await cluster.all((api) => readPages(api, service, false));
    const rows = uniqueBy(
      values.flatMap((each) => each.rows),
      (row) => JSON.stringify(row),
    );
    return { rows, doubt: doubt ?? why ?? values.find((each) => each.doubt)?.doubt };
  }

  if (turn || isAlone) return cluster.any(gather, turn);
  const resting = cluster.nodes.find((node) => node.isResting);
  if (resting && cluster.nodes.length > 1)
    return askEachNode(`Nacos node ${resting.connection.name} does not answer`);
  // One try only: what stalls the gathering on this node stalls it on all. A string says why it failed.
  const gathered = await cluster.any(async (api) =>
    api.peerRowCap === undefined && cluster.nodes.length > 1 ? undefined : gather(api).catch(messageOf),
  );
  return typeof gathered === 'object' ? gathered : askEachNode(gathered);
}

async function readPages(api: Api, service: ServiceId, fromAllNodes: boolean): Promise<CountedSubscribers> {
  const rows: Subscriber[] = [];
  for (let pageNo = 1; ; pageNo++) {
    const page = await api.subscribers(service, { pageNo, pageSize: PAGE_SIZE }, fromAllNodes);
    rows.push(...page.rows);
    const { total } = page;
    if (pageNo * PAGE_SIZE >= total) return { rows, total };
    if (pageNo === MAX_PAGES) return { rows, total, doubt: 'there are too many subscribers to read' };
  }
}
