import { spawn, type ChildProcess } from 'node:child_process';
import { isIpv6, socketAddress } from '../address.ts';

const TIMEOUT_MS = 3_000;

export interface Socket {
  readonly state: string;
  readonly localAddress: string;
  readonly localPort: number;
  readonly peerAddress: string;
  readonly peerPort: number;
  /** Not `bytes_received`: that counts a bare FIN as one byte. */
  readonly hasReceived: boolean;
  readonly receivedBytes: number;
  readonly receivedSegments: number;
  readonly receivedAgoMs: number;
  /** Unset if the app has not answered yet. */
  readonly answeredAgoMs?: number;
}

export type OnSocket = (socket: Socket) => unknown;

const ENDPOINTS = /^(\S+)\s+(\d+)\s+\d+\s+(\S+):(\d+)\s+(\S+):(\d+|\*)/;

export function hostFilter(address: string): string {
  return isIpv6(address) ? `[${address}]` : address;
}

/** `ss` leaves out the fields that are zero. */
function field(line: string, name: string): number {
  const at = line.indexOf(name);
  return at < 0 ? 0 : parseInt(line.slice(at + name.length, at + name.length + 20));
}

export function parseSocket(line: string): Socket | undefined {
  const [, state, unread, local, localPort, peer, peerPort] = ENDPOINTS.exec(line) ?? [];
  if (state === undefined || local === undefined || peer === undefined) return undefined;
  return {
    state,
    localAddress: socketAddress(local) ?? '*',
    localPort: Number(localPort),
    peerAddress: socketAddress(peer) ?? '*',
    peerPort: Number(peerPort),
    hasReceived: line.includes(' data_segs_in:'),
    receivedBytes: field(line, ' bytes_received:'),
    receivedSegments: field(line, ' data_segs_in:'),
    // A request that the app has yet to read would be reset when it closes its listener.
    receivedAgoMs: state === 'ESTAB' && unread !== '0' ? 0 : field(line, ' lastrcv:'),
    answeredAgoMs: line.includes(' data_segs_out:') ? field(line, ' lastsnd:') : undefined,
  };
}

/** Lists sockets once. Rejects unless the list is complete. */
export function listSockets(args: readonly string[], onSocket: OnSocket): Promise<void> {
  return read(
    spawn('ss', ['-tnHO', ...args], { stdio: ['ignore', 'pipe', 'pipe'], timeout: TIMEOUT_MS }),
    onSocket,
  );
}

/** Reports each socket as it closes, until it fails or the signal aborts. */
export function followClosings(filter: string, onSocket: OnSocket, signal: AbortSignal): Promise<void> {
  // On a pipe, ss would hold its output back in blocks.
  const args = ['-oL', 'ss', '-EtinHO', filter];
  return read(spawn('stdbuf', args, { stdio: ['ignore', 'pipe', 'pipe'], signal }), onSocket);
}

function read(child: ChildProcess, onSocket: OnSocket): Promise<void> {
  return new Promise((resolve, reject) => {
    let rest = '';
    child.stdout?.setEncoding('latin1').on('data', (chunk: string) => {
      const lines = (rest + chunk).split('\n');
      rest = lines.pop() ?? '';
      for (const line of lines) {
        const socket = parseSocket(line);
        if (socket) onSocket(socket);
      }
    });
    // Without netlink, ss complains, falls back on a source with no byte counts, and exits with 0.
    child.stderr?.once('data', (complaint: Buffer) => {
      reject(new Error(`ss: ${complaint.toString().split('\n')[0]}`));
      child.kill();
    });
    child.on('error', ({ code }: NodeJS.ErrnoException) => {
      reject(new Error(`${child.spawnfile} ${code === 'ENOENT' ? 'is not installed' : `failed (${code})`}`));
    });
    child.on('close', (code, signal) =>
      code === 0 ? resolve() : reject(new Error(`ss ended (${code ?? signal})`)),
    );
  });
}
