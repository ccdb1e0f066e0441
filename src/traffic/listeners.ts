import { connect } from 'node:net';
import type { Listeners } from '../model/ports.ts';
import { isWildcard, listSockets } from './ss.ts';

const CONNECT_TIMEOUT_MS = 500;

/** The sockets that listen on the pod's addresses. */
export class ListenerTable {
  /** Ports that anything has listened on, and those of them that took every address. */
  readonly ports = new Set<number>();
  readonly wildcardPorts = new Set<number>();
  latest: Listeners = new Map();
  private sightings = 0;

  constructor(
    private readonly addresses: readonly string[],
    private readonly isOwnPort: (port: number) => boolean,
  ) {}

  async read(ports: readonly number[]): Promise<Listeners> {
    this.latest = await this.list().catch(() => this.knock(ports));
    return this.latest;
  }

  private async list(): Promise<Listeners> {
    const found = new Map<number, string[]>();
    await listSockets(['-le'], ({ localAddress, localPort, inode = '' }) => {
      if (this.isOwnPort(localPort)) return;
      this.ports.add(localPort);
      if (isWildcard(localAddress)) this.wildcardPorts.add(localPort);
      else if (!this.addresses.includes(localAddress)) return;
      found.set(localPort, [...(found.get(localPort) ?? []), inode]);
    });
    return found;
  }

  /** Without ss, a listener counts as new once its port has been seen closed. */
  private async knock(ports: readonly number[]): Promise<Listeners> {
    const found = new Map<number, readonly string[]>();
    for (const port of ports) {
      const answers = await Promise.all(this.addresses.map((address) => accepts(address, port)));
      const earlier = this.latest.get(port);
      if (answers.includes(true)) found.set(port, earlier ?? [`knock-${++this.sightings}`]);
      else if (earlier && answers.includes(undefined)) found.set(port, earlier);
    }
    return found;
  }
}

/** Undefined if it cannot tell: a busy app may be slow to accept. */
function accepts(host: string, port: number): Promise<boolean | undefined> {
  const socket = connect({ host, port, timeout: CONNECT_TIMEOUT_MS });
  return new Promise<boolean | undefined>((resolve) => {
    socket.on('connect', () => resolve(true));
    socket.on('timeout', () => resolve(undefined));
    socket.on('error', ({ code }: NodeJS.ErrnoException) =>
      resolve(code === 'ECONNREFUSED' ? false : undefined),
    );
  }).finally(() => socket.destroy());
}
