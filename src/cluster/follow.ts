import type { KubernetesObject } from '@kubernetes/client-node';
import { Watch } from '@kubernetes/client-node/dist/watch.js';
import { systemClock as clock } from '../clock.ts';
import { messageOf } from '../errors.ts';
import type { Log } from '../model/ports.ts';
import type { Api } from './api.ts';

const WATCH_SECONDS = 300;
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

  async function list(): Promise<void> {
    const uids = new Set<string>();
    const take = (object: T): void => {
      if (signal.aborted) return;
      uids.add(object.metadata?.uid ?? '');
      follower.changed(object);
    };
    version = await api.each(path, take, query);
    if (!signal.aborted) follower.listed(uids);
  }

  function onEvent(type: string, object: T): void {
    if (signal.aborted) return;
    // An error, such as a version that is too old, has no version.
    version = object.metadata?.resourceVersion;
    if (type === 'DELETED') follower.deleted(object);
    else if (type === 'ADDED' || type === 'MODIFIED') follower.changed(object);
  }

  function watch(): Promise<void> {
    const options = {
      ...query,
      resourceVersion: version,
      allowWatchBookmarks: true,
      timeoutSeconds: WATCH_SECONDS,
    };
    let stop = (): void => {};
    return new Promise<void>((resolve, reject) => {
      const done = (error?: Error | null): void => (error ? reject(error) : resolve());
      const watching = new Watch(api.config).watch(path, options, onEvent, done);
      watching.catch(reject);
      const timer = setTimeout(resolve, WATCH_SECONDS * 1100);
      stop = () => {
        clearTimeout(timer);
        watching.then((controller) => controller.abort(), reject);
      };
      signal.addEventListener('abort', stop);
    }).finally(() => {
      signal.removeEventListener('abort', stop);
      stop();
    });
  }

  for (let failures = 0; !signal.aborted;) {
    try {
      if (version === undefined) await list();
      if (!signal.aborted) await watch();
      failures = 0;
    } catch (error) {
      if (!signal.aborted) log.warn({ error: messageOf(error) }, `cannot watch ${path}`);
      if (++failures > 2) version = undefined;
    }
    await clock.sleep(Math.min(PAUSE_MS * 2 ** failures, MAX_PAUSE_MS), signal);
  }
}
