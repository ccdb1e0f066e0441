import type { Clock, Instance } from '../model/ports.ts';
import { inParallel } from '../waiting.ts';
import { detailOf } from './api.ts';
import { searchCatalog } from './catalog.ts';
import type { Cluster } from './cluster.ts';
import { markerOf, restored, type Marker } from './marker.ts';
import { covers, coversService, type Scope } from './scope.ts';

const READ_BACK_MS = 200;
const READ_BACKS = 25;

export interface Leftover {
  readonly instance: Instance;
  readonly marker: Marker;
}

/** Every instance that a sidecar has disabled, whether or not its shutdown is over. */
export async function findMarked(cluster: Cluster, scope: Scope): Promise<Leftover[]> {
  const instances = await cluster.any((api) =>
    searchCatalog(api, {
      namespaces: scope.namespaces,
      wantsService: (service) => coversService(scope, service),
      wantsInstance: (instance) => !instance.enabled && covers(scope, instance),
    }),
  );
  return instances.flatMap((instance) => {
    const marker = markerOf(instance);
    return marker ? [{ instance, marker }] : [];
  });
}

/** Resolves once every node shows them enabled, or they have left. */
export function clearLeftovers(
  cluster: Cluster,
  leftovers: readonly Leftover[],
  clock: Clock,
): Promise<void> {
  return inParallel(leftovers, async ({ instance, marker }) => {
    const isLeftover = (now: Instance | undefined): now is Instance =>
      now?.enabled === false && markerOf(now)?.at === marker.at;
    await cluster.any(async (api) => {
      // A new shutdown may have begun since the search.
      const now = await detailOf(api, instance);
      if (isLeftover(now)) await api.patch(restored(now, api.writes === 'override'));
    });
    for (let attempt = 0; attempt < READ_BACKS; attempt++) {
      const { values } = await cluster.all((api) => detailOf(api, instance));
      if (!values.some(isLeftover)) return;
      await clock.sleep(READ_BACK_MS);
    }
    throw new Error(`Nacos took the write, but ${instance.service} is still disabled`);
  });
}
