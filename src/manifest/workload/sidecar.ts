/** The sidecar as it stands in a pod: what inject writes and check looks for. */
import metadata from '../../../package.json' with { type: 'json' };
import type { Endpoint } from '../../settings/parse.ts';
import type { Variable } from './pod-template.ts';
import type { Fields } from '../values.ts';
import { containersOf } from './workload.ts';
import type { PlacedContainer, Workload } from './workload.ts';

export const SIDECAR_NAME = 'nacos-prestop';
export const DEFAULT_IMAGE = `${SIDECAR_NAME}:${metadata.version}`;
export const HOOK_PATH = '/prestop';

/** Each goes with its secret, which may come from a file instead. */
export const CREDENTIALS = [
  { owner: 'username', secret: 'password', file: 'passwordFile' },
  { owner: 'accessKey', secret: 'secretKey', file: 'secretKeyFile' },
] as const;

export function findSidecar(workload: Workload): PlacedContainer | undefined {
  return containersOf(workload).find(
    ({ name, image }) => name === SIDECAR_NAME || /(^|\/)nacos-prestop(:|@|$)/.test(image),
  );
}

/** The kubelet calls the pod's address, on a port that the manifest must know. */
export function kubeletCanReach({ host, port }: Endpoint): boolean {
  return port !== 0 && (host === undefined || host === '0.0.0.0' || host === '::');
}

/** The runtime reports no address for a pod on the host's network, and without `host` its hook never runs. */
export const HOST_NETWORK_HOOK_HOST = '127.0.0.1';

export function httpGet(path: string, port: number, token?: string, host?: string): Fields {
  const headers =
    token === undefined ? {} : { httpHeaders: [{ name: 'Authorization', value: `Bearer ${token}` }] };
  return { httpGet: { ...(host && { host }), path, port, ...headers } };
}

export interface SidecarParts {
  readonly image: string;
  readonly isNative: boolean;
  readonly env: readonly Variable[];
  readonly port: number;
  readonly token: string | undefined;
  readonly runAsUser: number | undefined;
}

export function sidecarContainer({ image, isNative, env, port, token, runAsUser }: SidecarParts): Fields {
  // A probe may wait its turn: the sidecar asks for little CPU and shares the node with starting JVMs.
  const timeoutSeconds = 5;
  return {
    name: SIDECAR_NAME,
    image,
    ...(isNative && { restartPolicy: 'Always' }),
    args: ['serve'],
    env,
    ports: [{ name: SIDECAR_NAME, containerPort: port }],
    startupProbe: {
      ...httpGet('/startup', port, token),
      periodSeconds: 1,
      timeoutSeconds,
      failureThreshold: 60,
    },
    readinessProbe: { ...httpGet('/ready', port), periodSeconds: 2, timeoutSeconds },
    livenessProbe: { ...httpGet('/healthz', port), periodSeconds: 10, timeoutSeconds, failureThreshold: 6 },
    resources: { requests: { cpu: '10m', memory: '48Mi' }, limits: { memory: '128Mi' } },
    securityContext: {
      runAsNonRoot: true,
      ...(runAsUser !== undefined && { runAsUser }),
      allowPrivilegeEscalation: false,
      readOnlyRootFilesystem: true,
      capabilities: { drop: ['ALL'] },
      seccompProfile: { type: 'RuntimeDefault' },
    },
  };
}
