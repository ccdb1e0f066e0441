import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));

export interface CommandOptions {
  input?: string;
  cwd?: string;
  env?: Record<string, string>;
}

/** A command's stdout and stderr, kept apart. A non-zero exit throws. */
export function command(program: string, args: string[], { input, cwd = ROOT, env }: CommandOptions = {}) {
  const result = promisify(execFile)(program, args, {
    cwd,
    env: { ...process.env, ...env },
    maxBuffer: 2 ** 26,
  });
  // A command that fails before it reads its input reports that by its exit code.
  result.child.stdin?.on('error', () => {}).end(input);
  return result;
}
