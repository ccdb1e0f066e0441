import { closeSync, openSync, readSync } from 'node:fs';
import ipaddr from 'ipaddr.js';
import { LOOPBACK, WILDCARDS } from '../address.ts';
import type { Clock, Listeners } from '../model/ports.ts';

const TABLES = ['/proc/net/tcp', '/proc/net/tcp6'] as const;
const LISTEN = '0A';
/** A read takes time for each listener, and an app with thousands of ports causes thousands of looks. */
const EXTRA_AGE_MS_PER_PORT = 0.1;
const page = Buffer.alloc(4_096);

export interface Listener {
  readonly address: string;
  readonly port: number;
  readonly inode: string;
}

/** The sockets that listen on the pod's addresses. */
export class ListenerTable {
  private readonly everListened = new Set<number>();
  private readonly wildcardPorts = new Set<number>();
  private readonly loopbackPorts = new Set<number>();
  private latest?: Listeners;
  private readAt = -Infinity;

  constructor(
    private readonly addresses: readonly string[],
    private readonly isOwnPort: (port: number) => boolean,
    private readonly clock: Clock,
  ) {}

  hasListened(port: number): boolean {
    return this.everListened.has(port);
  }

  takesEveryAddress(port: number): boolean {
    return this.wildcardPorts.has(port);
  }

  takesLoopback(port: number): boolean {
    return this.wildcardPorts.has(port) || this.loopbackPorts.has(port);
  }

  /** Undefined where there is no /proc. An age of 0 always reads afresh. */
  read(maxAgeMs: number): Listeners | undefined {
    const extraMs = (this.latest?.size ?? 0) * EXTRA_AGE_MS_PER_PORT;
    if (maxAgeMs > 0 && this.clock.now() - this.readAt < maxAgeMs + extraMs) return this.latest;
    const [v4, v6 = []] = TABLES.map(listenersIn);
    this.latest = v4 && this.keepOurs([...v4, ...v6]);
    this.readAt = this.clock.now();
    return this.latest;
  }

  private keepOurs(all: readonly Listener[]): Listeners {
    const found = new Map<number, string[]>();
    for (const { address, port, inode } of all) {
      if (this.isOwnPort(port)) continue;
      if (LOOPBACK.includes(address)) this.loopbackPorts.add(port);
      if (WILDCARDS.includes(address)) this.wildcardPorts.add(port);
      else if (!this.addresses.includes(address)) continue;
      this.everListened.add(port);
      found.set(port, [...(found.get(port) ?? []), inode]);
    }
    return found;
  }
}

/** The kernel lists listeners first, so the connections after them, which may be thousands, are not read. */
function listenersIn(path: string): Listener[] | undefined {
  let file: number | undefined;
  try {
    file = openSync(path, 'r');
    const all: Listener[] = [];
    let text = '';
    for (;;) {
      const size = readSync(file, page);
      text += page.toString('latin1', 0, size);
      const { listeners, isComplete } = parseTable(text);
      all.push(...listeners);
      if (isComplete || size === 0) return all;
      // What is left starts with a line end, so an empty line takes the place of the heading.
      text = text.slice(Math.max(text.lastIndexOf('\n'), 0));
    }
  } catch {
    return undefined;
  } finally {
    if (file !== undefined) closeSync(file);
  }
}

export function parseTable(text: string): { listeners: Listener[]; isComplete: boolean } {
  const listeners: Listener[] = [];
  for (const line of text.split('\n').slice(1, -1)) {
    const [, local = '', , state, , , , , , inode = ''] = line.trim().split(/\s+/);
    if (state !== LISTEN) return { listeners, isComplete: true };
    const [hex = '', port = ''] = local.split(':');
    // In words of the machine's byte order, which is little-endian on amd64 and arm64.
    const address = ipaddr.fromByteArray([...Buffer.from(hex, 'hex').swap32()]);
    const isMapped = address instanceof ipaddr.IPv6 && address.isIPv4MappedAddress();
    listeners.push({
      address: (isMapped ? address.toIPv4Address() : address).toString(),
      port: parseInt(port, 16),
      inode,
    });
  }
  return { listeners, isComplete: false };
}
