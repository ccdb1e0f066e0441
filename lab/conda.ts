import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { LAB_DIR } from './lab-dir.ts';
import { run } from './process.ts';

export const condaBin = (name: string) => join(LAB_DIR, name, 'bin');

/** Installs packages from conda-forge under a name, unless that is done, and returns the folder of their programs. */
export async function installFromConda(name: string, ...packages: string[]): Promise<string> {
  if (existsSync(condaBin(name))) return condaBin(name);
  const place = ['--root-prefix', join(LAB_DIR, 'mamba'), '--prefix', join(LAB_DIR, name)];
  const { code, output } = await run('micromamba', [
    'create',
    '-qy',
    '-c',
    'conda-forge',
    ...place,
    ...packages,
  ]);
  if (code !== 0) throw new Error(`Cannot get ${packages.join(' and ')} (it takes micromamba):\n${output}`);
  return condaBin(name);
}
