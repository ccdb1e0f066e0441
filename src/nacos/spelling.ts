import { DEFAULT_GROUP } from '../model/names.ts';
import type { ServiceId } from '../model/ports.ts';

export function isSameName(a: string, b: string): boolean {
  return a.toLowerCase() === b.toLowerCase();
}

/**
 * Nacos tells `Public` from `public`, and people do not. These are what a typed name may stand for, the
 * likeliest first: the known names that differ only in case, or else its lower case, and always itself.
 */
export function spellings(typed: string, known: readonly string[] = []): [string, ...string[]] {
  const [first = typed.toLowerCase(), ...more] = known.filter((name) => isSameName(name, typed));
  return [first, ...[...new Set([...more, typed])].filter((name) => name !== first)];
}

export function spellingsOfService(typed: ServiceId): ServiceId[] {
  return spellings(typed.namespace).flatMap((namespace) =>
    spellings(typed.group, [DEFAULT_GROUP]).flatMap((group) =>
      spellings(typed.service).map((service) => ({ namespace, group, service })),
    ),
  );
}
