import { stringify } from 'yaml';
import { command } from '../containers/command.ts';
import { IMAGES, labNodeIp } from '../containers/engines.ts';
import { APP_PORT, NACOS_PORT } from './ports.ts';

export type SidecarKind = 'native' | 'classic';
export const SIDECAR_KINDS: SidecarKind[] = ['native', 'classic'];
export const SIDECAR = 'nacos-prestop';

export const RESTRICTED = {
  runAsNonRoot: true,
  allowPrivilegeEscalation: false,
  capabilities: { drop: ['ALL'] },
  seccompProfile: { type: 'RuntimeDefault' },
};

export interface DeploymentOptions {
  name?: string;
  replicas?: number;
  port?: number;
  env?: Record<string, string>;
  /** Laid over the Deployment's spec, and over the pod's. */
  spec?: object;
  pod?: object;
  /** Laid over the app's container. */
  container?: object;
}

export function deployment(
  role: string,
  service: string,
  options: DeploymentOptions,
  container: object,
): string {
  const { name = role, replicas = 1, port = APP_PORT, env, spec, pod } = options;
  const variables = {
    NACOS_SERVER_ADDR: `${labNodeIp()}:${NACOS_PORT}`,
    SERVICE: service,
    PORT: `${port}`,
    ...env,
  };
  const app = {
    name: 'app',
    image: IMAGES.DEMO_IMAGE,
    command: ['node', `${role}.js`],
    ports: [{ containerPort: port }],
    env: Object.entries(variables).map(([key, value]) => ({ name: key, value })),
    securityContext: RESTRICTED,
    ...container,
    ...options.container,
  };
  const template = {
    // The finalizer keeps a stopped pod in the API, with the exit code of each container.
    metadata: { labels: { app: name }, finalizers: ['example.com/keep'] },
    spec: { automountServiceAccountToken: false, containers: [app], ...pod },
  };
  const selector = { matchLabels: { app: name } };
  return stringify(
    {
      apiVersion: 'apps/v1',
      kind: 'Deployment',
      metadata: { name },
      spec: { replicas, selector, template, ...spec },
    },
    { aliasDuplicateObjects: false },
  );
}

// Frequent, for the tests' speed; patient, so that a busy machine fails no probe.
export function probe(path: string, port: number, failureThreshold: number, periodSeconds = 1) {
  return { httpGet: { path, port }, periodSeconds, timeoutSeconds: 30, failureThreshold };
}

/** The Deployment that a user has before `inject`. */
export function provider(service: string, options: DeploymentOptions = {}): string {
  const { port = APP_PORT } = options;
  return deployment('provider', service, options, {
    resources: { requests: { cpu: '5m' } },
    startupProbe: probe('/health', port, 240),
    readinessProbe: probe('/health', port, 3, 3),
    livenessProbe: probe('/health', port, 1, 3),
  });
}

/** A web server that knows nothing of Nacos. */
export function plainServer(name: string): string {
  const script = `require('http').createServer((_, r) => r.end()).listen(${APP_PORT}); process.on('SIGTERM', () => process.exit())`;
  return deployment(name, '', {}, { command: ['node', '-e', script], env: [] });
}

export function caller(service: string): string {
  // With no request it would be frozen while other pods start, and so keep its list for longer than it says.
  const resources = { requests: { cpu: '150m' } };
  return deployment('caller', service, {}, { resources, readinessProbe: probe('/', APP_PORT, 3) });
}

export async function runInject(args: string[], input?: string): Promise<string> {
  return (await command('node', ['dist/main.js', 'inject', ...args], { input })).stdout;
}

export function kindFlags(kind: SidecarKind): string[] {
  return kind === 'classic' ? ['--classic'] : [];
}

export function inject(manifest: string, kind: SidecarKind = 'native', ...flags: string[]): Promise<string> {
  const settings = ['--image', IMAGES.SIDECAR_IMAGE, '--caller-cache', '5s'];
  return runInject([...settings, ...kindFlags(kind), ...flags, '-'], manifest);
}

/** The README's line, and nothing more. */
export function injectAsInReadme(manifest: string): Promise<string> {
  return runInject(['--spring', '--image', IMAGES.SIDECAR_IMAGE, '-'], manifest);
}
