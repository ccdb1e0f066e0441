import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { ADMIN, setAdminPassword } from './accounts.ts';
import { buildFromJar, buildLine, type Line } from './build.ts';
import { NacosNode } from './node.ts';
import { takesWrites } from './readiness.ts';

export interface NacosOptions {
  line: Line;
  /** HTTP. Nacos also takes port + 1000 and + 1001 (gRPC) and port - 1000 (Raft). */
  port: number;
  /** Every port is bound to this address. With a list, each node has its own address and all share `port`. */
  host?: string | string[];
  auth?: boolean;
  /** With one host, nodes are 10 ports apart. */
  nodes?: number;
  /** Runs this `nacos-server.jar` in place of the line's rebuild. */
  jar?: string;
  /** More lines for `application.properties`. */
  properties?: Record<string, string>;
}

export type Nacos = Awaited<ReturnType<typeof startNacos>>;

/** Starts a real Nacos, building it first if need be. */
export async function startNacos(options: NacosOptions) {
  const { line, port, host = '127.0.0.1', auth = false, nodes: count = 1, jar, properties = {} } = options;
  const program = await (jar ? buildFromJar(jar) : buildLine(line));
  const places = Array.isArray(host)
    ? host.map((each) => ({ host: each, port }))
    : Array.from({ length: count }, (_, index) => ({ host, port: port + 10 * index }));
  const cluster = { auth, properties, members: places.map((place) => `${place.host}:${place.port}`) };
  const folder = await mkdtemp(join(tmpdir(), 'nacos-lab-'));
  const nodes = places.map(
    (place, index) => new NacosNode(place.host, place.port, join(folder, `${index}`), program, cluster),
  );

  const url = nodes[0]!.url;
  const credentials: Partial<typeof ADMIN> = auth ? ADMIN : {};

  /** Resolves once every given node takes writes, as it must again after a fault. */
  async function ready(some = nodes) {
    await Promise.all(some.map((node) => takesWrites({ url: node.url, ...credentials })));
  }

  async function stop() {
    await Promise.all(nodes.map((node) => node.kill()));
    await rm(folder, { recursive: true, force: true });
  }

  try {
    await Promise.all(nodes.map((node) => node.start()));
    if (auth) await setAdminPassword(url);
    await ready();
  } catch (error) {
    await stop();
    throw error;
  }
  return { url, access: { url, ...credentials }, address: cluster.members.join(','), nodes, ready, stop };
}
