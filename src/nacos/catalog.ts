import { PUBLIC_NAMESPACE, serviceKey } from '../model/names.ts';
import { RegistryError, type Instance, type ServiceId } from '../model/ports.ts';
import type { Address, Api } from './api.ts';
import { TooLargeError } from './transport.ts';

/** Small pages bound the memory. The second size is for registries with very large services. */
const PAGE_SIZES = [200, 5] as const;

export interface Search {
  /** Unset means all that can be listed. */
  readonly namespaces?: readonly string[];
  readonly wantsService: (service: ServiceId) => boolean;
  readonly wantsInstance: (instance: Instance) => boolean;
  /** Lets Nacos 1.4 do the search itself. */
  readonly ip?: string;
  readonly addresses?: readonly Address[];
}

/** Reads whole namespaces: the slow way to find instances, which every server supports. */
export async function searchCatalog(api: Api, search: Search): Promise<Instance[]> {
  const namespaces = search.namespaces ?? (await listNamespaces(api));
  const found: Instance[] = [];
  const refusals: RegistryError[] = [];
  for (const namespace of namespaces) {
    try {
      found.push(...(await searchNamespace(api, namespace, search)));
    } catch (error) {
      // A role that covers only some namespaces is fine, unless the user named them.
      if (search.namespaces || !(error instanceof RegistryError) || error.access !== 'no-permission')
        throw error;
      refusals.push(error);
    }
  }
  if (refusals.length === namespaces.length) throw refusals[0];
  return found;
}

async function listNamespaces(api: Api): Promise<string[]> {
  const listed = await api.namespaces().catch(() => []);
  return [...new Set([PUBLIC_NAMESPACE, ...listed.filter(Boolean)])];
}

function searchNamespace(api: Api, namespace: string, search: Search): Promise<Instance[]> {
  const [usual, small] = PAGE_SIZES;
  return searchPages(api, namespace, search, usual).catch((error: unknown) => {
    if (!(error instanceof TooLargeError)) throw error;
    return searchPages(api, namespace, search, small);
  });
}

async function searchPages(
  api: Api,
  namespace: string,
  search: Search,
  pageSize: number,
): Promise<Instance[]> {
  const found: Instance[] = [];
  const seen = new Set<string>();
  for (let pageNo = 1; ; pageNo++) {
    const page = await api.catalog(namespace, { pageNo, pageSize }, search.ip);
    // When everything fits one page, Nacos repeats that page for any page number.
    const fresh = page.filter(({ service }) => !seen.has(serviceKey(service)));
    for (const { service, instances } of fresh) {
      seen.add(serviceKey(service));
      if (!search.wantsService(service)) continue;
      found.push(
        ...(instances ?? (await api.instancesOf(service, search.addresses))).filter(search.wantsInstance),
      );
    }
    if (fresh.length === 0 || page.length < pageSize) return found;
  }
}
