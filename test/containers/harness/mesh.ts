import { parse, stringify } from 'yaml';
import { IMAGES, TOOLS } from '../../../lab/containers/engines.ts';
import { APP_PORT, SIDECAR_PORT } from '../../../lab/kubelet/ports.ts';

export const PROXY_SOURCE = '127.0.0.6';
const PROXY_PORTS = { [APP_PORT]: 15_006, [SIDECAR_PORT]: 15_007 };

const REDIRECT = Object.entries(PROXY_PORTS)
  .map(
    ([port, to]) =>
      `${TOOLS}/bin/iptables -t nat -A PREROUTING -p tcp --dport ${port} -j REDIRECT --to-ports ${to}`,
  )
  .join(' && ');

// After SIGTERM it stays until the app has gone, as a mesh's proxy must.
const PROXY = `
  const net = require('net');
  const connect = (port) => net.connect({ host: process.env.POD_IP, port, localAddress: '${PROXY_SOURCE}', noDelay: true });
  for (const [port, own] of Object.entries(${JSON.stringify(PROXY_PORTS)})) {
    net.createServer({ noDelay: true }, (outer) => {
      const inner = connect(Number(port));
      outer.on('error', () => inner.destroy()).pipe(inner.on('error', () => outer.destroy())).pipe(outer);
    }).listen(Number(own));
  }
  const exitWithApp = () => connect(${APP_PORT}).on('error', () => process.exit()).end().resume();
  process.on('SIGTERM', () => setInterval(exitWithApp, 1000));`;

/**
 * Stands in for Istio with a classic proxy: from the pod's start, all that comes in is sent to a proxy that starts
 * last and connects from 127.0.0.6. That includes the kubelet's probes.
 */
export function inMesh(manifest: string): string {
  const deployment = parse(manifest, { version: '1.1' });
  const { spec } = deployment.spec.template;
  spec.volumes.push({ name: 'tools', hostPath: { path: TOOLS } });
  spec.initContainers.unshift({
    name: 'redirect',
    image: IMAGES.DEMO_IMAGE,
    command: ['sh', '-c', REDIRECT],
    volumeMounts: [{ name: 'tools', mountPath: TOOLS, readOnly: true }],
    securityContext: { runAsUser: 0, capabilities: { add: ['NET_ADMIN'] } },
  });
  spec.containers.push({
    name: 'proxy',
    image: IMAGES.DEMO_IMAGE,
    command: ['node', '-e', PROXY],
    env: [{ name: 'POD_IP', valueFrom: { fieldRef: { fieldPath: 'status.podIP' } } }],
  });
  return stringify(deployment, { version: '1.1' });
}
