import type { V1Pod } from '@kubernetes/client-node';
import { kubectl } from '../containers/engines.ts';
import { send, type SendOptions } from '../http.ts';
import { unique } from '../unique.ts';
import { until } from '../wait.ts';
import { API_PORT } from './ports.ts';

export function eventually<T>(what: string, check: () => T | Promise<T>, intervalMs = 500) {
  return until(what, check, { timeoutMs: 240_000, intervalMs });
}

async function apiText(path: string, options?: SendOptions): Promise<string> {
  const { status, body } = await send(`http://127.0.0.1:${API_PORT}${path}`, options);
  if (status >= 300) throw new Error(`${path} answered ${status}: ${body}`);
  return body;
}

export async function api(path: string, body?: object) {
  const headers = { 'content-type': 'application/json' };
  return JSON.parse(await apiText(path, body && { method: 'POST', headers, body: JSON.stringify(body) }));
}

export function isReady(pod): boolean {
  return pod.status.conditions?.some(({ type, status }) => type === 'Ready' && status === 'True') ?? false;
}

export function containersOf(pod) {
  return [...(pod.status.initContainerStatuses ?? []), ...(pod.status.containerStatuses ?? [])];
}

/** A Kubernetes namespace for one test. */
export class Namespace {
  readonly name: string;
  readonly #path: string;

  private constructor(name: string) {
    this.name = name;
    this.#path = `/api/v1/namespaces/${name}`;
  }

  static async create(podSecurity = 'restricted'): Promise<Namespace> {
    const namespace = new Namespace(unique('test'));
    // `enforce` looks at pods only; `warn` also looks at the templates of workloads.
    const labels = {
      'pod-security.kubernetes.io/enforce': podSecurity,
      'pod-security.kubernetes.io/warn': 'restricted',
    };
    await api('/api/v1/namespaces', { metadata: { name: namespace.name, labels } });
    await eventually('the service account', () => api(`${namespace.#path}/serviceaccounts/default`));
    return namespace;
  }

  kubectl(args: string[], input?: string) {
    return kubectl(['--namespace', this.name, ...args], { input });
  }

  async apply(manifest: string): Promise<void> {
    await this.kubectl(['apply', '--filename', '-'], manifest);
  }

  /** The pods that nobody has asked to stop. */
  async pods(app: string) {
    const { items } = await api(`${this.#path}/pods?labelSelector=app=${app}`);
    return items.filter((pod) => !pod.metadata.deletionTimestamp);
  }

  /** Waits until the app has this many pods, all ready and none of the `old`. Fails as soon as one crashes. */
  async readyPods(app: string, count: number, old: V1Pod[] = []) {
    const isNew = (pod) => old.every(({ metadata }) => metadata?.uid !== pod.metadata.uid);
    const crashed = (pod) => containersOf(pod).find(({ restartCount }) => restartCount > 0);
    const pods = await eventually(`${count} ready pods of ${this.name}/${app}`, async () => {
      const now = await this.pods(app);
      const done = now.length === count && now.every((pod) => isReady(pod) && isNew(pod));
      return (done || now.some(crashed)) && now;
    });
    const pod = pods.find(crashed);
    if (pod) throw new Error(`${JSON.stringify(crashed(pod))}\n${await this.log(pod, crashed(pod).name)}`);
    return pods;
  }

  refresh(pod) {
    return api(`${this.#path}/pods/${pod.metadata.name}`);
  }

  /** The pod as it was left once all its containers had ended. */
  ended(pod) {
    return eventually(`${this.name}/${pod.metadata.name} to end`, async () => {
      const now = await this.refresh(pod);
      return ['Succeeded', 'Failed'].includes(now.status.phase) && now;
    });
  }

  /** With `follow`, resolves when the container ends: the kubelet deletes its log soon after. */
  log(pod, container: string, { follow = false } = {}): Promise<string> {
    const path = `${this.#path}/pods/${pod.metadata.name}/log?container=${container}&follow=${follow}`;
    return apiText(path, { timeoutMs: 600_000 });
  }

  async evict(pod): Promise<void> {
    const { name } = pod.metadata;
    await api(`${this.#path}/pods/${name}/eviction`, {
      apiVersion: 'policy/v1',
      kind: 'Eviction',
      metadata: { name },
    });
  }

  /** From the kubelet's own counters, since it drops a pod's events once there are many. */
  async failedReadinessProbes(container: string): Promise<number> {
    const labels = [`namespace="${this.name}"`, `container="${container}"`, '"Readiness"', 'result="failed"'];
    const lines = (await apiText('/api/v1/nodes/lab/proxy/metrics/probes')).split('\n');
    const line = lines.find((each) => labels.every((label) => each.includes(label)));
    return Number(line?.split(' ').at(-1) ?? 0);
  }

  async warnings(): Promise<string[]> {
    const { items } = await api(`${this.#path}/events?fieldSelector=type=Warning`);
    return items.map((event) => `${event.reason} ${event.involvedObject.name}: ${event.message}`);
  }
}
