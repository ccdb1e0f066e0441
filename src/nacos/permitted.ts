import { RegistryError } from '../model/ports.ts';

function isForbidden(error: unknown): boolean {
  return error instanceof RegistryError && error.access === 'no-permission';
}

export function unlessForbidden<T>(work: Promise<T>): Promise<T | undefined> {
  return work.catch((error: unknown) => {
    if (isForbidden(error)) return undefined;
    throw error;
  });
}

/** Reads each place that the role may read. Rejects if it may read none. */
export async function wherePermitted<P, T>(
  places: readonly P[],
  read: (place: P) => Promise<T[]>,
): Promise<T[]> {
  const found: T[][] = [];
  let refusal: unknown;
  for (const place of places) {
    try {
      found.push(await read(place));
    } catch (error) {
      if (!isForbidden(error)) throw error;
      refusal ??= error;
    }
  }
  if (found.length === 0) throw refusal;
  return found.flat();
}

/** Tries one place after another, until the role is let in. */
export async function firstPermitted<P, T>(places: readonly P[], work: (place: P) => Promise<T>): Promise<T> {
  let refusal: unknown;
  for (const place of places) {
    try {
      return await work(place);
    } catch (error) {
      if (!isForbidden(error)) throw error;
      refusal ??= error;
    }
  }
  throw refusal;
}
