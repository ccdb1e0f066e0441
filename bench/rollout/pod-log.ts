import { once } from 'node:events';
import { get, type IncomingMessage } from 'node:http';
import { createInterface } from 'node:readline';
import type { V1Pod } from '@kubernetes/client-node';
import { containersOf, type Namespace } from '../../lab/kubelet/namespace.ts';
import { API_PORT } from '../../lab/kubelet/ports.ts';

const SIGKILL_EXIT = 137;

export interface Stop {
  pod: string;
  /** When the API server showed the pod as terminating, and when it dropped it, in epoch milliseconds. */
  startedAt: number;
  goneAt?: number;
  wasKilled: boolean;
}

/** The stops of a namespace's pods, as its API server tells them. */
export class PodLog {
  private readonly byUid = new Map<string, Stop>();

  private constructor(private readonly stream: IncomingMessage) {
    createInterface(stream)
      .on('line', (line) => this.note(JSON.parse(line)))
      // Closing the stream is the only way to end a watch.
      .on('error', () => {});
  }

  static async follow({ name }: Namespace): Promise<PodLog> {
    // Any other start waits for a progress report, which the lab's etcd is too old to give.
    const url = `http://127.0.0.1:${API_PORT}/api/v1/namespaces/${name}/pods?watch=true&resourceVersion=0`;
    const [stream] = await once(get(url, { agent: false }), 'response');
    return new PodLog(stream);
  }

  get stops(): Stop[] {
    return [...this.byUid.values()];
  }

  close(): void {
    this.stream.destroy();
  }

  private note({ type, object: pod }: { type: string; object: V1Pod }): void {
    if (type === 'ERROR') throw new Error(`The watch failed: ${JSON.stringify(pod)}`);
    const { uid = '', name = '', deletionTimestamp } = pod.metadata ?? {};
    if (!deletionTimestamp) return;
    this.byUid.set(uid, {
      pod: name,
      // The timestamp itself has only whole seconds.
      startedAt: this.byUid.get(uid)?.startedAt ?? Date.now(),
      goneAt: type === 'DELETED' ? Date.now() : undefined,
      wasKilled: containersOf(pod).some(({ state }) => state?.terminated?.exitCode === SIGKILL_EXIT),
    });
  }
}
