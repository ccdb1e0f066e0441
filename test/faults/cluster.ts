import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Operator } from '../../lab/clients/operator.ts';
import { loopbackAlias } from '../../lab/loopback.ts';
import type { Line } from '../../lab/nacos/build.ts';
import type { NacosNode } from '../../lab/nacos/node.ts';
import { type Nacos, startNacos } from '../../lab/nacos/server.ts';
import type { Scene } from '../../lab/scene/scene.ts';
import { until } from '../../lab/wait.ts';
import { ownerHash } from '../../src/nacos/owner.ts';

const PORT = 8848;
const NAME = 'nacos-headless.test';

/** How a sidecar is told of the cluster. A load balancer sends to a healthy node, and hides the others. */
export const ADDRESSINGS = ['a list', 'a DNS name', 'a load balancer'] as const;
export type Addressing = (typeof ADDRESSINGS)[number];

/** NACOS_LINE and NACOS_JAR choose another server than the 2.x rebuild. */
export function startCluster() {
  const { NACOS_LINE: line = '2', NACOS_JAR: jar } = process.env;
  return startNacos({ line: line as Line, jar, host: Array.from({ length: 3 }, loopbackAlias), port: PORT });
}

/**
 * Waits until all nodes see each other and agree on the leader of the Raft group that stores disables,
 * and returns them with that leader first.
 */
export async function leaderFirst(cluster: Nacos): Promise<NacosNode[]> {
  await cluster.ready();
  const leader = await until(
    'the cluster to agree',
    async () => {
      const leaders = new Set(await Promise.all(cluster.nodes.map(leaderSeenBy)));
      return leaders.size === 1 && cluster.nodes.find(({ host }) => leaders.has(host));
    },
    { intervalMs: 300, timeoutMs: 120_000 },
  );
  return [leader, ...cluster.nodes.filter((node) => node !== leader)];
}

async function leaderSeenBy(node: NacosNode): Promise<string | undefined> {
  const { api, line } = await Operator.connect(node);
  const path = line === '3' ? '/v3/admin/core/cluster/node/list' : '/v1/core/cluster/nodes';
  const { data: members } = await api.json('GET', path);
  if (members.some(({ state }) => state !== 'UP')) return undefined;
  // On 1.4 a disable needs no leader, so any node will do.
  if (line === '1.4') return members[0].ip;
  const { raftMetaData } = members.find(({ ip }) => ip === node.host).extendInfo;
  return raftMetaData.metaDataMap.naming_instance_metadata.leader.split(':')[0];
}

/** A new address that `owner` owns. */
export function addressOwnedBy(owner: NacosNode, nodes: NacosNode[]) {
  const members = nodes.map(({ address }) => address).sort();
  const port = 11_000;
  for (;;) {
    const ip = loopbackAlias();
    if (members[ownerHash(ip, port) % members.length] === owner.address) return { ip, port };
  }
}

/** The `--nacos` value, and the command through which the sidecar must run to resolve it. */
export async function addressOf(scene: Scene, nodes: NacosNode[], addressing: Addressing) {
  if (addressing === 'a load balancer') return { nacos: scene.nacos.url };
  if (addressing === 'a list') return { nacos: nodes.map(({ address }) => address).join(',') };
  const hosts = join(await scene.folder(), 'hosts');
  await writeFile(hosts, nodes.map(({ host }) => `${host} ${NAME}\n`).join(''));
  return { nacos: `${NAME}:${PORT}`, prefix: withHostsFile(hosts) };
}

/** A prefix under which the file replaces /etc/hosts for one process, in a mount namespace of its own. */
export function withHostsFile(hosts: string): string[] {
  const script = 'mount --bind "$0" /etc/hosts && exec "$@"';
  return ['unshare', '--map-root-user', '--mount', 'sh', '-c', script, hosts];
}
