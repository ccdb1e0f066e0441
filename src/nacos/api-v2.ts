import * as v from 'valibot';
import { apiV1, readCatalog, serviceParams } from './api-v1.ts';
import {
  bareParams,
  expectOk,
  instanceParams,
  PublishedAddress,
  saysClientGone,
  toRegistration,
  wrapped,
  type Api,
} from './api.ts';
import { expect, type Send } from './transport.ts';

const Published = v.array(
  v.object({
    namespace: v.string(),
    group: v.string(),
    serviceName: v.string(),
    registeredInstance: PublishedAddress,
  }),
);
const Subscribed = v.array(v.object({ clientId: v.string(), ip: v.string() }));

/** Nacos 2.0 and 2.1: the v1 paths, but a write is now a layer over the registration. */
export function apiV20(send: Send): Api {
  return {
    ...apiV1(send),
    writes: 'override',
    // The filter by address is silently ignored from 2.0 on.
    catalog: (namespace, page) => readCatalog(send, namespace, { ...page, withInstances: true }),
  };
}

/** Nacos 2.2 to 2.5, which can list what each client has registered. */
export function apiV22(send: Send): Api {
  const base = apiV20(send);
  return {
    ...base,

    async patch(instance) {
      const query = { ...serviceParams(instance), ...instanceParams(instance), cluster: instance.cluster };
      // A v1 write is passed on to the node that owns the address, which may be the one that is down.
      // A v2 write is not, but gateways often let only v1 through.
      await base.patch(instance).catch(async (error: unknown) => {
        const retry = send({ method: 'PATCH', path: '/v2/ns/instance', query });
        await retry.then(expectOk).catch(() => Promise.reject(error));
      });
    },

    clients: {
      list: async () => expect(await send({ path: '/v2/ns/client/list' }), wrapped(v.array(v.string()))),

      async published(clientId) {
        const answer = await send({ path: '/v2/ns/client/publish/list', query: { clientId } });
        if (saysClientGone(answer)) return [];
        return expect(answer, wrapped(Published)).map(
          ({ namespace, group, serviceName, registeredInstance }) =>
            toRegistration({ namespace, group, service: serviceName }, registeredInstance),
        );
      },

      needsAddress: true,

      async subscribed(service, address = '') {
        const query = { ...bareParams(service), ip: address, port: 0 };
        const answer = await send({ path: '/v2/ns/client/service/subscriber/list', query });
        return expect(answer, wrapped(Subscribed)).map(({ clientId, ip }) => ({ id: clientId, address: ip }));
      },
    },
  };
}
