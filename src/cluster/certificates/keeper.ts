import { randomUUID } from 'node:crypto';
import type { V1MutatingWebhookConfiguration as Configuration, V1Secret } from '@kubernetes/client-node';
import type { Clock, Log } from '../../model/ports.ts';
import { allowing, pathOf, type Api } from '../api.ts';
import { bundleWith, isGood, issue, type KeyPair } from './certificate.ts';

/** API servers call webhooks in the order of these names. Being first, we leave others the pod that `inject` would. */
const CONFIGURATION = '0-nacos-prestop';
const GROUP = 'admissionregistration.k8s.io/v1';
const CONFIGURATION_PATH = `/apis/${GROUP}/mutatingwebhookconfigurations/${CONFIGURATION}`;
const SECRET = 'nacos-prestop-tls';
/** Time for every API server to hear of a new bundle. */
const SETTLE_MS = 10_000;

const decode = (base64 = ''): string => Buffer.from(base64, 'base64').toString();
const encode = (text: string): string => Buffer.from(text).toString('base64');

export interface KeeperOptions {
  readonly api: Api;
  readonly clock: Clock;
  readonly log: Log;
  readonly serve: (pair: KeyPair) => void;
}

/** Keeps the Secret, the API server's trust and this replica in step. Writes name the version that was read, so replicas need no leader. */
export class CertificateKeeper {
  private current?: KeyPair;
  private next?: { readonly cert: string; readonly trustedAt: number };
  private ownPath?: string;

  constructor(private readonly options: KeeperOptions) {}

  get served(): KeyPair | undefined {
    return this.current;
  }

  /** Any pod can reach the webhook, but only the API server is told this path. */
  isApiServersPath(path: string): boolean {
    return path === this.ownPath;
  }

  /** Throws a conflict if another replica wrote first. The next round takes up what it wrote. */
  async reconcile(): Promise<void> {
    const { api, clock, log, serve } = this.options;
    // Read before the Secret: if that is renewed in between, our write fails rather than drop the new certificate.
    const configuration = await api.json<Configuration>(CONFIGURATION_PATH);
    const { service, caBundle } = configuration.webhooks?.[0]?.clientConfig ?? {};
    if (!service) throw new Error(`${CONFIGURATION} names no Service: install the chart again`);
    const pair = await this.storedPair(
      configuration,
      service.namespace,
      `${service.name}.${service.namespace}.svc`,
    );

    const bundle = bundleWith(pair.cert, decode(caBundle) || (this.current?.cert ?? ''), clock.epoch());
    const path = service.path ?? this.ownPath ?? `/${randomUUID()}`;
    if (bundle !== decode(caBundle) || path !== service.path) {
      const body = [
        { op: 'replace', path: '/metadata/resourceVersion', value: configuration.metadata?.resourceVersion },
        { op: 'add', path: '/webhooks/0/clientConfig/caBundle', value: encode(bundle) },
        { op: 'add', path: '/webhooks/0/clientConfig/service/path', value: path },
      ];
      await api.json(CONFIGURATION_PATH, { method: 'PATCH', body });
    }
    this.ownPath = path;

    if (pair.cert === this.current?.cert) return;
    if (this.next?.cert !== pair.cert) this.next = { cert: pair.cert, trustedAt: clock.now() + SETTLE_MS };
    if (this.current && bundle.includes(this.current.cert) && clock.now() < this.next.trustedAt) return;
    serve(pair);
    this.current = pair;
    log.info({ event: 'certificate' }, 'serving a new certificate');
  }

  private async storedPair({ metadata }: Configuration, namespace: string, host: string): Promise<KeyPair> {
    const { api, clock } = this.options;
    const secrets = pathOf('secrets', namespace);
    const secret = await api.json<V1Secret>(`${secrets}/${SECRET}`).catch(allowing(404));
    const stored = { cert: decode(secret?.data?.['tls.crt']), key: decode(secret?.data?.['tls.key']) };
    if (isGood(stored, host, clock.epoch())) return stored;

    const pair = await issue(host, clock.epoch());
    // So that the Secret goes when the chart is uninstalled.
    const owner = {
      apiVersion: GROUP,
      kind: 'MutatingWebhookConfiguration',
      name: CONFIGURATION,
      uid: metadata?.uid,
    };
    const body = {
      type: secret?.type ?? 'kubernetes.io/tls',
      metadata: {
        name: SECRET,
        resourceVersion: secret?.metadata?.resourceVersion,
        ownerReferences: [owner],
      },
      data: { 'tls.crt': encode(pair.cert), 'tls.key': encode(pair.key) },
    };
    await api.json(secret ? `${secrets}/${SECRET}` : secrets, { method: secret ? 'PUT' : 'POST', body });
    return pair;
  }
}
