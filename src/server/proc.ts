import { readFileSync } from 'node:fs';

/** Empty where there is no such file. */
export function readProc(name: string): string {
  try {
    return readFileSync(`/proc/${name}`, 'latin1');
  } catch {
    return '';
  }
}
