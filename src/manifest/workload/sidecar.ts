/** The sidecar as it stands in a pod: what inject writes and check looks for. */
import metadata from '../../../package.json' with { type: 'json' };
import { WILDCARDS } from '../../address.ts';
import type { Endpoint } from '../../settings/parse.ts';
import type { Fields } from '../values.ts';
import { imageNameOf, isOurWebhook } from './infrastructure.ts';
import type { Variable } from './pod-template.ts';
import { FILL_NAME } from './shared-dir.ts';
import { containersOf, type PlacedContainer, type Workload } from './workload.ts';

export const SIDECAR_NAME = 'nacos-prestop';
export const DEFAULT_IMAGE = `${SIDECAR_NAME}:${metadata.version}`;
export const HOOK_PATH = '/prestop';

/** Each goes with its secret, which may come from a file instead. */
export const CREDENTIALS = [
  { owner: 'username', secret: 'password', file: 'passwordFile' },
  { owner: 'accessKey', secret: 'secretKey', file: 'secretKeyFile' },
] as const;

export function findSidecar(workload: Workload): PlacedContainer | undefined {
  const hasOurImage = (container: PlacedContainer): boolean =>
    imageNameOf(container) === SIDECAR_NAME && container.name !== FILL_NAME && !isOurWebhook(container);
  return containersOf(workload).find(
    (container) => container.name === SIDECAR_NAME || hasOurImage(container),
  );
}

/** The kubelet calls the pod's address, on a port that the manifest must know. */
export function kubeletCanReach({ host, port }: Endpoint): boolean {
  return port !== 0 && (host === undefined || WILDCARDS.includes(host));
}

/** The runtime reports no address for a pod on the host's network, and without `host` its hook never runs. */
export const HOST_NETWORK_HOOK_HOST = '127.0.0.1';

export function httpGet(path: string, port: number, token?: string, host?: string): Fields {
  const headers =
    token === undefined ? {} : { httpHeaders: [{ name: 'Authorization', value: `Bearer ${token}` }] };
  return { httpGet: { ...(host && { host }), path, port, ...headers } };
}

export interface ContainerParts {
  readonly image: string;
  readonly env: readonly Variable[];
  readonly runAsUser: number | undefined;
}

export interface SidecarParts extends ContainerParts {
  readonly isNative: boolean;
  readonly port: number;
  readonly hook: HookKind;
  readonly token: string | undefined;
}

export type HookKind = 'exec' | 'http';

export function sidecarContainer({
  image,
  isNative,
  env,
  port,
  hook,
  token,
  runAsUser,
}: SidecarParts): Fields {
  // A probe may wait its turn: the sidecar asks for little CPU and shares the node with starting JVMs.
  const timeoutSeconds = 5;
  // A mesh sends every httpGet probe through its proxy, which may start only after the sidecar has.
  const command = ['busybox', 'wget', '-qO-', '-Yoff', `http://127.0.0.1:${port}/healthz`];
  // With an httpGet hook, /startup proves that the kubelet's address is trusted. A command costs more, so it runs less often.
  const [started, alive] =
    hook === 'exec'
      ? [{ exec: { command } }, { exec: { command }, periodSeconds: 30, failureThreshold: 3 }]
      : [
          httpGet('/startup', port, token),
          { ...httpGet('/healthz', port), periodSeconds: 10, failureThreshold: 6 },
        ];
  return {
    name: SIDECAR_NAME,
    image,
    ...(isNative && { restartPolicy: 'Always' }),
    args: ['serve'],
    env,
    ports: [{ name: SIDECAR_NAME, containerPort: port }],
    startupProbe: { ...started, periodSeconds: 1, timeoutSeconds, failureThreshold: 60 },
    readinessProbe: { ...httpGet('/ready', port), periodSeconds: 2, timeoutSeconds },
    livenessProbe: { ...alive, timeoutSeconds },
    ...confinement(runAsUser),
  };
}

export function fillContainer({ image, env, runAsUser }: ContainerParts): Fields {
  return { name: FILL_NAME, image, args: ['fill'], env, ...confinement(runAsUser) };
}

function confinement(runAsUser: number | undefined): Fields {
  return {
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
