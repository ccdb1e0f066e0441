import type { Clock } from '../model/ports.ts';
import { listSockets, type Socket } from './ss.ts';

/** No HTTP request is this short. */
const MAX_PING_BYTES = 32;
/** Room for the handshakes with which such a connection begins. */
const OPENING_BYTES = 4_096;
/** For a young connection, which may as well have carried a few requests. */
const WATCH_MS = 1_300;
/** For one that has carried little but pings. A hold waits for a caller with a rhythm up to about this. */
const LONG_WATCH_MS = 5_300;

/** The connections that keep receiving too little to be requests. Waits only if one might be such. */
export async function findPinged(
  filter: string,
  isWatched: (socket: Socket) => boolean,
  clock: Clock,
): Promise<Socket[]> {
  const list = async (): Promise<Map<string, Socket>> => {
    const sockets = new Map<string, Socket>();
    await listSockets(['-i', filter], (socket) => {
      const { receivedAgoMs, peerAddress, peerPort } = socket;
      if (receivedAgoMs < watchMsOf(socket) && socket.hasReceived && isWatched(socket))
        sockets.set(`${peerAddress} ${peerPort}`, socket);
    });
    return sockets;
  };
  const before = await list();
  if (before.size === 0) return [];
  const waitMs = (socket: Socket): number => Math.max(watchMsOf(socket) - socket.receivedAgoMs, WATCH_MS);
  await clock.sleep([...before.values()].reduce((longest, socket) => Math.max(longest, waitMs(socket)), 0));
  return [...(await list())].flatMap(([key, after]) => {
    const { receivedBytes = NaN, receivedSegments = NaN } = before.get(key) ?? {};
    const isPinged =
      after.receivedBytes - receivedBytes < (after.receivedSegments - receivedSegments) * MAX_PING_BYTES;
    return isPinged ? [after] : [];
  });
}

/** 0 if it has carried too much to be kept alive by pings alone. */
function watchMsOf({ receivedBytes, receivedSegments }: Socket): number {
  const excessBytes = receivedBytes - receivedSegments * MAX_PING_BYTES;
  return excessBytes < 0 ? LONG_WATCH_MS : excessBytes < OPENING_BYTES ? WATCH_MS : 0;
}
