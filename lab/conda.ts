import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { LAB_DIR } from './lab-dir.ts';
import { run } from './process.ts';

// The lock keeps concurrent suites from using half an installation.
const INSTALL_ONCE = '[ -d "$BIN" ] || micromamba create -qy -c conda-forge "$@"';

export const condaBin = (name: string) => join(LAB_DIR, name, 'bin');

/** Installs packages from conda-forge under a name, unless that is done, and returns the folder of their programs. */
export async function installFromConda(name: string, ...packages: string[]): Promise<string> {
  await mkdir(LAB_DIR, { recursive: true });
  const locked = [join(LAB_DIR, `${name}.lock`), 'sh', '-c', INSTALL_ONCE, 'sh'];
  const place = ['--root-prefix', join(LAB_DIR, 'mamba'), '--prefix', join(LAB_DIR, name)];
  const { code, output } = await run('flock', [...locked, ...place, ...packages], {
    env: { BIN: condaBin(name) },
  });
  if (code !== 0) throw new Error(`Cannot get ${packages.join(' and ')} (it takes micromamba):\n${output}`);
  return condaBin(name);
}
