import { fileURLToPath } from 'node:url';
import pLimit from 'p-limit';
import { GrpcClient } from '../clients/grpc.ts';
import type { NacosAccess } from '../clients/naming.ts';
import { Child } from '../process.ts';
import { until } from '../wait.ts';
import type { Scene } from './scene.ts';

const limit = pLimit(16);

/** Distinct addresses in 127.2/16, where no pod of a test lives. */
export function crowdAddress(index: number): string {
  return `127.2.${Math.floor(index / 250)}.${1 + (index % 250)}`;
}

/** Does the work `count` times, a few at once. */
export function times<T>(count: number, work: (index: number) => Promise<T>): Promise<T[]> {
  return Promise.all(Array.from({ length: count }, (_, index) => limit(work, index)));
}

/** Subscribers of the scene's service, each with its own address and gRPC connection. They never call. */
export async function subscribeMany(scene: Scene, count: number, at: NacosAccess = scene.nacos) {
  await times(count, async (index) => {
    const client = await GrpcClient.connect(at, { localAddress: crowdAddress(index) });
    scene.defer(() => client.close());
    // A busy server refuses a request that overtakes the set-up of its connection.
    await until('a subscription', () => client.subscribe(scene.service, () => {}).then(() => true));
  });
}

/** Open connections from the crowd's addresses, each of which has carried one request. */
export async function connectMany(scene: Scene, url: string, callers: number, connectionsEach: number) {
  const script = fileURLToPath(new URL('crowd-connections.ts', import.meta.url));
  const child = new Child(process.execPath, [
    '--import',
    'tsx',
    script,
    url,
    `${callers}`,
    `${connectionsEach}`,
  ]);
  scene.defer(() => child.stop());
  await child.waitForLine('connected');
}
