import { hasLoopbackAliases, loopbackAlias } from '../lab/loopback.ts';
import { freePort } from '../lab/ports.ts';
import { run } from '../lab/process.ts';
import type { Flags } from '../lab/sidecar.ts';
import { DEFAULT_SIDECAR_PORT } from '../src/address.ts';

const LOCALHOST = '127.0.0.1';
/** Not one that the system hands out: a sidecar takes calls to its app's port on 127.0.0.1 for a proxy's. */
const APP_PORT = 18_847;

/** What this machine has in place of a cluster's network. */
export interface Network {
  /** Where the kubelet's probes and hooks come from. */
  readonly node: string;
  /** The port that the caller sends its acknowledgements to. */
  readonly ackPort: number;
  /** The port that a sidecar listens on, or 0 for any. */
  readonly sidecarPort: number;
  /** The sidecar's settings that differ from its defaults. */
  readonly flags: Flags;
  /** What the machine lacks, and how that changes the result. */
  readonly shortfall?: string;
  newPodAddress(): string;
  newAppPort(): Promise<number>;
}

async function whatIsMissing(): Promise<string | undefined> {
  if (!(await hasLoopbackAliases())) return 'an address for each pod, as Linux has in 127/8';
  // The sidecar runs it in this way.
  if ((await run('stdbuf', ['-oL', 'ss', '--version'])).code !== 0) return '`ss`, from the package iproute2';
  return undefined;
}

export async function findNetwork(): Promise<Network> {
  const missing = await whatIsMissing();
  if (missing === undefined) {
    const port = DEFAULT_SIDECAR_PORT;
    return {
      node: loopbackAlias(),
      ackPort: port,
      sidecarPort: port,
      flags: {},
      newPodAddress: loopbackAlias,
      newAppPort: async () => APP_PORT,
    };
  }
  return {
    node: LOCALHOST,
    // Pods that share an address cannot share a port, so no sidecar hears the caller.
    ackPort: await freePort(),
    sidecarPort: 0,
    // The default would add Spring's 35 s to each hold. The demo's caller has no cache.
    flags: { 'caller-cache': '0s' },
    shortfall: [
      `This machine lacks ${missing}.`,
      'So the sidecar cannot tell that the caller has let go, and takes the longer wait. It runs with',
      '--caller-cache 0s. In a pod it has what it needs, and stops the app sooner.',
    ].join('\n'),
    newPodAddress: () => LOCALHOST,
    newAppPort: freePort,
  };
}
