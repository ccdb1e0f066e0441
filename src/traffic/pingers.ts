import type { Clock } from '../model/ports.ts';
import { listSockets, type Socket } from './ss.ts';

/** No HTTP request is this short. */
const MAX_PING_BYTES = 32;
/** Room for the handshakes with which such a connection begins. */
const OPENING_BYTES = 4_096;
/** Slower pings leave the silence that a release needs. */
const WATCH_MS = 1_300;

/** The connections that keep receiving too little to be requests. Waits only if one might be such. */
export async function findPinged(
  filter: string,
  isWatched: (socket: Socket) => boolean,
  clock: Clock,
): Promise<Socket[]> {
  const list = async (): Promise<Map<string, Socket>> => {
    const sockets = new Map<string, Socket>();
    await listSockets(['-i', filter], (socket) => {
      const { receivedAgoMs, receivedBytes, receivedSegments, peerAddress, peerPort } = socket;
      const mayBePinged =
        receivedAgoMs < WATCH_MS && receivedBytes - OPENING_BYTES < receivedSegments * MAX_PING_BYTES;
      if (mayBePinged && socket.hasReceived && isWatched(socket))
        sockets.set(`${peerAddress} ${peerPort}`, socket);
    });
    return sockets;
  };
  const before = await list();
  if (before.size === 0) return [];
  await clock.sleep(WATCH_MS);
  return [...(await list())].flatMap(([key, after]) => {
    const { receivedBytes = NaN, receivedSegments = NaN } = before.get(key) ?? {};
    const isPinged =
      after.receivedBytes - receivedBytes < (after.receivedSegments - receivedSegments) * MAX_PING_BYTES;
    return isPinged ? [after] : [];
  });
}
