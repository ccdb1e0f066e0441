import type { KubernetesObject } from '@kubernetes/client-node';
import { systemClock as clock } from '../clock.ts';
import { messageOf } from '../errors.ts';
import type { Log } from '../model/ports.ts';
import type { Api } from './api.ts';

const PAUSE_MS = 1_000;
const MAX_PAUSE_MS = 30_000;

export interface Follower<T> {
  readonly changed: (object: T) => void;
  readonly deleted: (object: T) => void;
  /** A whole list has been given to `changed`. Objects with other uids have gone unseen. */
  readonly listed: (uids: ReadonlySet<string>) => void;
}

/** Lists and watches until the signal. Unlike the client's informer it keeps no objects: a cluster's pods are large. */
export async function follow<T extends KubernetesObject>(
  { api, log, signal }: { api: Api; log: Log; signal: AbortSignal },
  path: string,
  follower: Follower<T>,
  query: Record<string, string> = {},
): Promise<void> {
  /** Unset when the next step is a list. */
  let version: string | undefined;

  async function list(): Promise<string> {
    const uids = new Set<string>();
    const take = (object: T): void => {
      if (signal.aborted) return;
      uids.add(object.metadata?.uid ?? '');
      follower.changed(object);
    };
    const listedAt = await api.each(path, take, query);
    if (!signal.aborted) follower.listed(uids);
    return listedAt;
  }

  async function watch(resourceVersion: string): Promise<void> {
    for await (const { type, object } of api.watch<T>(path, { ...query, resourceVersion }, signal)) {
      if (signal.aborted) return;
      // An error, such as a version that is too old, has no version.
      version = object.metadata?.resourceVersion;
      if (type === 'DELETED') follower.deleted(object);
      else if (type === 'ADDED' || type === 'MODIFIED') follower.changed(object);
    }
  }

  for (let failures = 0; !signal.aborted;) {
    try {
      version ??= await list();
      if (!signal.aborted) await watch(version);
      failures = 0;
    } catch (error) {
      if (!signal.aborted) log.warn({ error: messageOf(error) }, `cannot watch ${path}`);
      if (++failures > 2) version = undefined;
    }
    await clock.sleep(Math.min(PAUSE_MS * 2 ** failures, MAX_PAUSE_MS), signal);
  }
}
