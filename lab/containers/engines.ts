import { join } from 'node:path';
import { LAB_DIR } from '../lab-dir.ts';
import { command, type CommandOptions } from './command.ts';

export const IMAGES = {
  NODE_IMAGE: 'localhost/node:lab',
  BUSYBOX_IMAGE: 'localhost/busybox:lab',
  MAVEN_IMAGE: 'localhost/maven:lab',
  SIDECAR_IMAGE: 'localhost/nacos-prestop:lab',
  DEMO_IMAGE: 'localhost/demo:lab',
  NO_SHELL_IMAGE: 'localhost/demo-no-shell:lab',
};

/** Throws outside the lab, so that no test ever reaches the user's own cluster or engine. */
export function labNodeIp(): string {
  const ip = process.env.CONTAINER_LAB_NODE_IP;
  if (!ip) throw new Error('This runs only in the container lab: use `npm run test:containers`');
  return ip;
}

function clientOf(program: string) {
  return (args: string[], options?: CommandOptions) => {
    labNodeIp();
    return command(program, args, options);
  };
}

export const docker = clientOf('docker');
export const kubectl = clientOf('kubectl');
export const ctr = (args: string[]) => clientOf('ctr')(['--namespace', 'k8s.io', ...args]);

/** The folder with the lab's own programs, such as iptables and the static busybox. */
export const TOOLS = join(LAB_DIR, 'containers/tools');

export function compose(args: string[], input?: string) {
  return docker(['compose', '-f', 'docker/compose.yaml', ...args], { env: IMAGES, input });
}

/** Builds the sidecar and the demo apps from the project's Dockerfiles. */
export async function buildImages(): Promise<void> {
  await compose(['build']);
  const input = `FROM ${IMAGES.DEMO_IMAGE}\nUSER 0\nRUN rm -r /usr/bin /usr/sbin\nUSER 1000:1000`;
  await docker(['build', '--tag', IMAGES.NO_SHELL_IMAGE, '-'], { input });
}

export async function copyImagesToKubelet(): Promise<void> {
  const copy = 'docker save "$@" | ctr -n k8s.io images import -';
  await clientOf('bash')([
    '-o',
    'pipefail',
    '-c',
    copy,
    '-',
    IMAGES.SIDECAR_IMAGE,
    IMAGES.DEMO_IMAGE,
    IMAGES.NO_SHELL_IMAGE,
  ]);
}
