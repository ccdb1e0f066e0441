import { existsSync } from 'node:fs';
import { dirname } from 'node:path';
import { command } from '../containers/command.ts';

export async function machinesJava(): Promise<string> {
  return (await command('sh', ['-c', 'realpath "$(command -v java)"'])).stdout.trim();
}

/** What a container must mount to run this `java`. Debian's keeps its configuration in /etc. */
export function jdkFoldersOf(java: string): string[] {
  return [dirname(dirname(java)), '/etc/java-17-openjdk'].filter(existsSync);
}
