import * as v from 'valibot';
import { DEFAULT_CLUSTER } from '../model/names.ts';
import type { Instance, Registration } from '../model/ports.ts';
import { apiV1, readCatalog } from './api-v1.ts';
import { bareParams, expectOk, findEach, Host, instanceParams, toInstance, type Api } from './api.ts';
import { MARKER_KEY } from './marker.ts';
import { expect, unexpected, type Send } from './transport.ts';

// Nacos's own answer has no `enabled`.
const Unlisted = v.object({ ...Host.entries, enabled: v.nullish(v.boolean(), false) });

/** A server that speaks v1 and tells no version: r-nacos, or a Nacos behind a gateway that hides the rest. */
export function apiUnknown(send: Send): Api {
  // r-nacos finds subscribers only by the bare name.
  const base = apiV1(send, bareParams);

  /** Adds or removes one key, which is safe on every Nacos. False if the server lacks the call, as r-nacos does. */
  async function setMarker(instance: Instance): Promise<boolean> {
    const { ip, port, cluster, ephemeral, metadata } = instance;
    const marker = metadata[MARKER_KEY];
    const { status } = await send({
      method: marker === undefined ? 'DELETE' : 'PUT',
      path: '/v1/ns/instance/metadata/batch',
      query: {
        ...bareParams(instance),
        consistencyType: ephemeral ? 'ephemeral' : 'persist',
        instances: JSON.stringify([{ ip, port, ephemeral, clusterName: cluster }]),
        metadata: JSON.stringify({ [MARKER_KEY]: marker ?? '' }),
      },
    });
    return status !== 404;
  }

  async function unlisted(registration: Registration): Promise<Instance | undefined> {
    const { ip, port, cluster } = registration;
    const query = { ...bareParams(registration), ip, port, cluster, clusterName: cluster };
    const answer = await send({ path: '/v1/ns/instance', query });
    if (/^error$|no matched ip|no ips found|no service/.test(answer.text)) return undefined;
    return toInstance(registration, expect(answer, Unlisted));
  }

  return {
    ...base,
    peerRowCap: undefined,

    async details(batch) {
      const listed = findEach(await base.view(batch[0]), batch);
      const found = await Promise.all(batch.map(async (each, index) => listed[index] ?? unlisted(each)));
      return found.filter((instance) => instance !== undefined);
    },

    // No list on r-nacos shows a disabled instance, so each address has to be asked for.
    async instancesOf(service, addresses = []) {
      const inService = { ...service, cluster: DEFAULT_CLUSTER };
      const listed = await base.view({ ...inService, ip: '', port: 0 });
      const others = addresses.filter(
        ({ ip, port }) => !listed.some((each) => each.ip === ip && each.port === port),
      );
      const found = await Promise.all(others.map((address) => unlisted({ ...inService, ...address })));
      return [...listed, ...found.filter((instance) => instance !== undefined)];
    },

    // Metadata in a PATCH would be pinned on later releases by Nacos 2, so it is the second choice.
    async patch(instance) {
      const { metadata, ...params } = instanceParams(instance);
      // r-nacos takes empty metadata for none, and would keep the marker.
      const whole = metadata === '{}' ? JSON.stringify({ [MARKER_KEY]: '' }) : `${metadata}`;
      const query = {
        ...bareParams(instance),
        ...params,
        ...(!(await setMarker(instance)) && { metadata: whole }),
      };
      expectOk(await send({ method: 'PATCH', path: '/v1/ns/instance', query }));
    },

    async emptyWrite(service) {
      const answer = await send({ method: 'PATCH', path: '/v1/ns/instance', query: bareParams(service) });
      if (answer.status !== 400 && answer.status !== 500) throw unexpected(answer);
    },

    catalog: (namespace, page) => readCatalog(send, namespace, { ...page, withInstances: true }),
  };
}
