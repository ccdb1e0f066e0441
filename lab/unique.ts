import { randomBytes } from 'node:crypto';

/** A real server is reused between runs and remembers addresses, so no name is used twice. */
export function unique(name: string): string {
  return `${name}-${randomBytes(4).toString('hex')}`;
}
