import { execFileSync, spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';

/** The address of the node, where the test itself runs. Pods reach it as their default gateway. */
export function nodeIp(): string {
  const ip = process.env.LAB_NODE_IP;
  if (!ip) throw new Error('Pods need a network of their own: run this under lab/isolate.sh');
  return ip;
}

export interface Pod {
  ip: string;
  /** Goes before a command line to run it in the pod. The command keeps the process id. */
  enter: string[];
}

/** Adds a network namespace with an address of its own. It lasts as long as isolate.sh does. */
export function createPod(): Pod {
  const gateway = nodeIp();
  const number = claimNamespace();
  const name = `pod${number}`;
  const ip = gateway.replace(/\d+\.\d+$/, `${1 + Math.floor(number / 250)}.${1 + (number % 250)}`);
  const enter = ['nsenter', `--net=/run/netns/${name}`];
  configure({ enter: [] }, [
    `link add ${name} type veth peer name eth0 netns ${name}`,
    `link set ${name} master node up`,
  ]);
  configure({ enter }, [
    'link set lo up',
    `address add ${ip}/16 dev eth0`,
    'link set eth0 up',
    `route add default via ${gateway}`,
  ]);
  return { ip, enter };
}

// Creating a namespace is atomic, so test files that run side by side never share an address.
function claimNamespace(): number {
  for (let number = 0; ; number++) {
    const file = `/run/netns/pod${number}`;
    if (existsSync(file)) continue;
    const { status, stderr } = spawnSync('ip', ['netns', 'add', `pod${number}`], { encoding: 'utf8' });
    if (status === 0) return number;
    if (!existsSync(file)) throw new Error(`Cannot add a pod: ${stderr}`);
  }
}

/** Runs commands of `ip` in a pod. */
export function configure({ enter }: Pick<Pod, 'enter'>, commands: string[]): void {
  const [program, ...args] = [...enter, 'ip', '-batch', '-'];
  execFileSync(program, args, { input: commands.join('\n') });
}
