import { PUBLIC_NAMESPACE, serviceKey } from '../model/names.ts';
import type { Instance, ServiceId } from '../model/ports.ts';
import type { Address, Api } from './api.ts';
import { wherePermitted } from './permitted.ts';
import { spellings } from './spelling.ts';
import { TooLargeError } from './transport.ts';

/** Small pages bound the memory. The second size is for registries with very large services. */
const PAGE_SIZES = [200, 5] as const;

export interface Search {
  /** Unset means all that can be listed. */
  readonly namespaces?: readonly string[];
  /** Apps can use a namespace that was never created, and then Nacos does not list it. */
  readonly seenNamespaces?: readonly string[];
  readonly wantsService: (service: ServiceId) => boolean;
  readonly wantsInstance: (instance: Instance) => boolean;
  /** Lets Nacos 1.4 do the search itself. */
  readonly ip?: string;
  readonly addresses?: readonly Address[];
}

/** Reads whole namespaces: the slow way to find instances, which every server supports. */
export async function searchCatalog(api: Api, search: Search): Promise<Instance[]> {
  const read = (namespace: string): Promise<Instance[]> => searchNamespace(api, namespace, search);
  const listed = await api.namespaces().catch(() => []);
  const known = [...new Set([PUBLIC_NAMESPACE, ...listed, ...(search.seenNamespaces ?? [])].filter(Boolean))];
  // A role that covers only some namespaces is fine, unless the user named them.
  if (!search.namespaces) return wherePermitted(known, read);
  const found: Instance[] = [];
  for (const name of search.namespaces) found.push(...(await wherePermitted(spellings(name, known), read)));
  return found;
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
