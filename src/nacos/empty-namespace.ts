import { serviceKey } from '../model/names.ts';
import { RegistryError, type Instance, type Registration, type ServiceId } from '../model/ports.ts';
import type { Api } from './api.ts';

/**
 * Over gRPC, Nacos takes "" for a namespace of its own. Over HTTP it reads "" as `public`, so no call can
 * read or change what is registered there (alibaba/nacos#7936).
 */
export const EMPTY_NAMESPACE = '';

/** Follows such a registration through its client, and keeps calls about it away from the public namespace. */
export function withEmptyNamespace(api: Api, askClients: () => Promise<Registration[]>): Api {
  const isEmpty = ({ namespace }: ServiceId): boolean => namespace === EMPTY_NAMESPACE;

  async function published(service: ServiceId): Promise<Instance[]> {
    return (await askClients())
      .filter((each) => serviceKey(each) === serviceKey(service))
      .map((each) => ({ ...each, enabled: true, healthy: true, ephemeral: true, weight: 1, metadata: {} }));
  }

  function refuse({ service }: ServiceId): Promise<never> {
    const problem = `${JSON.stringify(service)} is registered in the namespace "", where Nacos lets nobody disable it`;
    const fix = 'set the namespace of the app and of its callers to "public", or set --offline-url';
    return Promise.reject(new RegistryError('no-permission', `${problem}: ${fix}`));
  }

  return {
    ...api,
    view: (each) => (isEmpty(each) ? published(each) : api.view(each)),
    details: (batch) => (isEmpty(batch[0]) ? published(batch[0]) : api.details(batch)),
    instancesOf: (each, addresses) => (isEmpty(each) ? published(each) : api.instancesOf(each, addresses)),
    patch: (each) => (isEmpty(each) ? refuse(each) : api.patch(each)),
    put: async (each) => (isEmpty(each) ? undefined : api.put(each)),
    emptyWrite: (each) => (isEmpty(each) ? refuse(each) : api.emptyWrite(each)),
  };
}
