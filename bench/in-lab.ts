import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { ROOT } from '../lab/containers/command.ts';

function lab(...args: string[]): void {
  const { status } = spawnSync(join(ROOT, 'lab/containers/lab.sh'), args, { stdio: 'inherit' });
  if (status !== 0) throw new Error(`lab.sh ${args[0]} failed`);
}

export interface LabRun {
  engines: ('docker' | 'kubernetes')[];
  /** Runs outside the lab, since nothing can be fetched inside it. */
  prepare(): Promise<unknown>;
  run(): Promise<void>;
}

/** Starts the container lab, runs this program again inside it, and takes the lab down. */
export async function inLab(given: LabRun): Promise<void> {
  if (process.env.CONTAINER_LAB_NODE_IP) return given.run();
  lab('install');
  await given.prepare();
  // Ctrl-C reaches the child too; this process stays to take the lab down.
  process.on('SIGINT', () => {});
  try {
    lab('up', ...given.engines);
    lab('run', process.execPath, ...process.execArgv, ...process.argv.slice(1));
  } finally {
    lab('down');
  }
}
