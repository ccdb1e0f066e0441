import { once } from 'node:events';
import { connect, createServer, type AddressInfo, type Server, type Socket } from 'node:net';
import { messageOf } from '../errors.ts';
import type { Clock, Log } from '../model/ports.ts';
import { followClosings, listSockets } from './ss.ts';

const TRY_GAP_MS = 50;
const TRIES = 8;
const RETRY_MS = 60_000;

/**
 * Proves that a connection of our own shows, open and as it closes. On a kernel without `inet_diag`, `ss` falls
 * back on /proc and exits with 0, but gives no byte counts and reports no closing.
 */
export class Proof {
  private failure: string | undefined = 'ss has yet to be tried';
  private port?: number;

  constructor(
    private readonly clock: Clock,
    private readonly log: Log,
  ) {}

  get whyBlind(): string | undefined {
    return this.failure;
  }

  uses(port: number): boolean {
    return port === this.port;
  }

  async run(signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      const failure = await this.attempt(signal).then(() => undefined, messageOf);
      if (failure !== undefined && failure !== this.failure)
        this.log.warn({}, `the traffic cannot be read (${failure}), so holds assume a caller`);
      this.failure = failure;
      if (failure === undefined) return;
      await this.clock.sleep(RETRY_MS, signal);
    }
  }

  private async attempt(signal: AbortSignal): Promise<void> {
    const server = createServer();
    const done = new AbortController();
    try {
      await once(server.listen({ host: '127.0.0.1', port: 0 }), 'listening');
      this.port = (server.address() as AddressInfo).port;
      await this.expectToSee(server, this.port, AbortSignal.any([signal, done.signal]));
    } finally {
      done.abort();
      server.close();
    }
  }

  private async expectToSee(server: Server, port: number, signal: AbortSignal): Promise<void> {
    const filter = `sport = :${port}`;
    let [isListed, isHeard] = [false, false];
    // Its failure is reported by the `ss` that follows the app's sockets.
    followClosings(filter, (socket) => (isHeard ||= socket.hasReceived), signal).catch(() => {});
    for (let tries = 0; tries < TRIES; tries++) {
      const client = connect(port, '127.0.0.1').on('error', () => {});
      client.write('proof');
      const [accepted] = (await once(server, 'connection', { signal })) as [Socket];
      try {
        await once(accepted, 'data', { signal });
        if (!isListed) await listSockets(['-i', filter], (socket) => (isListed ||= socket.hasReceived));
      } finally {
        client.resetAndDestroy();
        accepted.on('error', () => {}).destroy();
      }
      await this.clock.sleep(TRY_GAP_MS * 2 ** tries, signal);
      if (!isListed) throw new Error('ss shows no byte counts: the kernel may lack inet_diag');
      if (isHeard) return;
    }
    throw new Error('ss -E reports no closed connection: the kernel may lack inet_diag');
  }
}
