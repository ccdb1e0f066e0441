import * as v from 'valibot';
import { groupedName } from '../model/names.ts';
import type { Registration } from '../model/ports.ts';
import { bareParams, expectOk } from './api.ts';
import { expect, type Params, type Send } from './transport.ts';

/** No override applies in this cluster, so a throwaway there stays disabled and starts no countdown. */
export const SPARE_CLUSTER = 'nacos-prestop';

/** An instance that is registered by HTTP beside the app's own, for a few milliseconds. */
export interface Throwaway {
  /** An app that registers by HTTP is the same client to Nacos, so a throwaway would replace it. */
  isTaken(registration: Registration): Promise<boolean>;
  /** Replaces an earlier throwaway at that address, also one in another cluster. */
  register(registration: Registration): Promise<void>;
  deregister(registration: Registration): Promise<void>;
}

/** An override can enable it, but cannot make it healthy. If it is left behind, Nacos soon drops it. */
const UNFIT_FOR_CALLS = {
  enabled: false,
  healthy: false,
  metadata: JSON.stringify({ 'preserved.ip.delete.timeout': '5000' }),
};
const Beat = v.object({ code: v.number() });
const NO_SUCH_INSTANCE = [20404, 21003];

/** Only the node that owns the address may get these calls. Nacos passes on v1 calls, and from 3.2 on v3 calls. */
export function throwawayOn(send: Send, generation: 'v1' | 'v3'): Throwaway {
  const isV3 = generation === 'v3';
  const path = isV3 ? '/v3/client/ns/instance' : '/v1/ns/instance';

  function params(registration: Registration): Params {
    const { service, ip, port, cluster } = registration;
    const serviceName = isV3 ? service : groupedName(registration);
    return { ...bareParams(registration), serviceName, ip, port, clusterName: cluster, ephemeral: true };
  }

  return {
    async isTaken(registration) {
      const query = params(registration);
      const answer = await send(
        isV3
          ? { method: 'POST', path, query: { ...query, heartBeat: true } }
          : { method: 'PUT', path: `${path}/beat`, query },
      );
      return !NO_SUCH_INSTANCE.includes(expect(answer, Beat).code);
    },
    register: async (registration) =>
      expectOk(await send({ method: 'POST', path, query: { ...params(registration), ...UNFIT_FOR_CALLS } })),
    deregister: async (registration) =>
      expectOk(await send({ method: 'DELETE', path, query: params(registration) })),
  };
}
