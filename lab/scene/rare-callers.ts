import { Caller } from '../caller.ts';
import type { Host, Service } from '../clients/naming.ts';
import { loopbackAlias } from '../loopback.ts';
import { until } from '../wait.ts';
import type { Scene } from './scene.ts';

/** A rare caller's cache outlasts the least hold, so a sidecar that overlooks the caller loses its requests. */
export const RARE_CACHE_MS = 4000;
export const COVERS_RARE_CACHE = { 'caller-cache': '5s' };

const POLLS_PER_SECOND = 4;
const BURST = 10;

interface PollerOptions {
  ip?: string;
  of?: Service;
  cacheMs?: number;
  /** The address that it calls for an instance. */
  reach?: (host: Host) => { ip: string; port: number };
}

/** A gateway that reads the list of instances and never subscribes. It sends nothing by itself. */
export async function startPoller(scene: Scene, options: PollerOptions = {}): Promise<Caller> {
  const {
    ip = loopbackAlias(),
    of = scene.service,
    cacheMs = RARE_CACHE_MS,
    reach = (host) => host,
  } = options;
  const caller = new Caller(ip, cacheMs);
  scene.defer(() => caller.close());
  const poll = async () => caller.update((await scene.operator.view(of)).map(reach));
  await until('the view to show every instance', async () => {
    const enabled = (await scene.operator.instances(of)).filter((host) => host.enabled);
    return (await scene.operator.view(of)).length >= enabled.length;
  });
  await poll();
  scene.load(poll, POLLS_PER_SECOND);
  return caller;
}

/** Sends a few requests, which go round every instance that the caller knows. Returns why any were lost. */
export async function lostInBurst(caller: Caller): Promise<string[]> {
  const results = await Promise.allSettled(Array.from({ length: BURST }, () => caller.call()));
  return results.flatMap((result) => (result.status === 'rejected' ? [String(result.reason)] : []));
}
