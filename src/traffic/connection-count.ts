import { subscribe } from 'node:diagnostics_channel';
import { readFileSync } from 'node:fs';
import type { DiagnosticsChannel } from 'undici';

let ownConnections = 0;

subscribe('undici:client:connected', (message) => {
  ownConnections++;
  (message as DiagnosticsChannel.ClientConnectedMessage).socket.once('close', () => ownConnections--);
});

/**
 * The pod's established connections, less the sidecar's own: each routine call to Nacos would cause two samples.
 * Undefined where there is no /proc.
 */
export function countConnections(path = '/proc/net/snmp'): number | undefined {
  try {
    // Node reads UTF-8 in one native call, and any other encoding through buffers of 8 KiB.
    const [, established] = /^Tcp:(?: -?\d+){8} (\d+)/m.exec(readFileSync(path, 'utf8')) ?? [];
    return Number(established) - ownConnections;
  } catch {
    return undefined;
  }
}
