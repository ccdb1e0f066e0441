import { randomInt } from 'node:crypto';
import { freePort } from './ports.ts';

/** An address in 127/8 that no other test uses, away from the 127.0.x.x that people type. */
export function loopbackAlias(): string {
  return `127.${randomInt(16, 255)}.${randomInt(256)}.${randomInt(2, 255)}`;
}

/** Linux answers on all of 127/8; macOS only on 127.0.0.1. */
export function hasLoopbackAliases(): Promise<boolean> {
  return freePort(loopbackAlias()).then(
    () => true,
    () => false,
  );
}
