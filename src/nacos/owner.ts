/** A cluster shares addresses out among its nodes. Nacos 3.2 passes each write on to the address's owner. */
import type { Address } from './api.ts';

/** The usual ones. Zeros cannot change whether the hash is even. */
const CLUSTER_SIZES = [3, 5, 7];
const MAX_PORT_DIGITS = 100;

/** Modulo the number of nodes, this is the owner's place in their sorted list (Nacos's `DistroMapper`). */
export function ownerHash(ip: string, port: number | string): number {
  const javaHash = Buffer.from(`${ip}:${port}`).reduce((hash, byte) => (Math.imul(hash, 31) + byte) | 0, 0);
  return Math.abs(javaHash % (2 ** 31 - 1));
}

/** The same port with leading zeros. Nacos picks the owner by the text, and the instance by the value. */
export function portForAnotherOwner({ ip, port }: Address): string {
  const usual = ownerHash(ip, port);
  let text = `0${port}`;
  const hasSameOwner = (size: number): boolean => ownerHash(ip, text) % size === usual % size;
  while (CLUSTER_SIZES.some(hasSameOwner) && text.length < MAX_PORT_DIGITS) text = `0${text}`;
  return text;
}
