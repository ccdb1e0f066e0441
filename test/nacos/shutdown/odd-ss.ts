import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Scene } from '../../../lab/scene/scene.ts';

/** On a node with cgroup v1, `ss -e` complains and still does its work. */
export const WARNS_WITH_E = `
for word; do
  case $word in --*) ;; -*e*) echo 'Failed to open cgroup2 by ID' >&2 ;; esac
done`;

/** With PROC_ROOT set, the real `ss` takes the way that it takes on a kernel without `inet_diag`. */
export const NO_INET_DIAG = `
case $1 in -*E*) exec sleep 600 ;; esac
export PROC_ROOT=/proc`;

/** The environment in which `ss` runs this shell script first. */
export async function withOddSs(scene: Scene, script: string) {
  const folder = await scene.folder();
  await writeFile(join(folder, 'ss'), `#!/bin/sh${script}\nPATH=\${PATH#*:}\nexec ss "$@"\n`, {
    mode: 0o755,
  });
  return { PATH: `${folder}:${process.env.PATH}` };
}
