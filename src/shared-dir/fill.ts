/** Puts into the shared folder what the app needs before it starts: the starter, the hook helper and their settings. */
import * as fs from 'node:fs';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { isIpv6, localHostOf } from '../address.ts';
import { budgetMs, fittingGracePeriodMs } from '../model/grace-period.ts';
import { UsageError } from '../settings/parse.ts';
import { scheduleOf, timingOf } from '../settings/policy.ts';
import { secretOf } from '../settings/secrets.ts';
import type { Settings } from '../settings/settings.ts';

/** Only the image has this folder, beside dist/. */
const PROGRAMS = fileURLToPath(new URL('../for-the-app', import.meta.url));
const TOKEN_BYTES = 24;
const RELEASED = 'released';

/** Leaves alone what is already right, since a restarted sidecar does this under a running app. */
export function fillSharedDir(dir: string, settings: Settings, programs: string = PROGRAMS): void {
  try {
    fs.mkdirSync(dir, { recursive: true });
    for (const name of fs.existsSync(programs) ? fs.readdirSync(programs) : []) {
      copyProgram(join(programs, name), join(dir, name));
    }
    fs.rmSync(join(dir, RELEASED), { force: true });
    writeToken(resolve(dir, 'token'), settings);
    writeText(join(dir, 'sidecar.properties'), propertiesOf(settings));
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code === undefined) throw error;
    throw new UsageError(
      `--shared-dir ${JSON.stringify(dir)} cannot be filled (${code}): mount a writable volume of 16 MiB or more there`,
    );
  }
}

/** A classic sidecar may finish and exit before the hook has started. The helper must not take that for a crash. */
export function noteRelease(dir: string): void {
  try {
    writeText(join(dir, RELEASED), '');
  } catch {
    // The helper then waits, which loses nothing.
  }
}

function copyProgram(from: string, to: string): void {
  const source = fs.statSync(from);
  const copy = fs.statSync(to, { throwIfNoEntry: false });
  if (copy?.size === source.size && Math.abs(copy.mtimeMs - source.mtimeMs) < 1) return;
  replace(to, source.mode & 0o100 ? 0o755 : 0o644, (draft) => {
    fs.copyFileSync(from, draft, fs.constants.COPYFILE_EXCL);
    fs.utimesSync(draft, source.atime, source.mtime);
  });
}

/** The helper sends what this file holds: the user's token if there is one, or else the pod's own. */
function writeToken(path: string, settings: Settings): void {
  const isPodsOwn = settings.tokenFile !== undefined && resolve(settings.tokenFile) === path;
  const given = isPodsOwn ? undefined : secretOf(settings, 'token')?.();
  if (given !== undefined) writeText(path, given);
  else if (!fs.existsSync(path)) writeText(path, randomToken());
}

/** Not from node:crypto, which would cost every idle sidecar the memory of OpenSSL. */
function randomToken(): string {
  const bytes = Buffer.alloc(TOKEN_BYTES);
  const device = fs.openSync('/dev/urandom', 'r');
  fs.readSync(device, bytes);
  fs.closeSync(device);
  return bytes.toString('hex');
}

/** The starter reads this as Java properties, and the helper as shell variables. */
function propertiesOf(settings: Settings): string {
  const gracePeriod = settings.gracePeriod ?? fittingGracePeriodMs(timingOf(settings));
  const schedule = scheduleOf({ ...settings, gracePeriod });
  const slowestHoldMs = fittingGracePeriodMs(schedule) - schedule.drainTimeMs;
  const host = localHostOf(settings.listen.host);
  const properties = {
    port: settings.listen.port,
    host: isIpv6(host) ? `[${host}]` : host,
    holdSeconds: Math.floor(Math.min(slowestHoldMs, budgetMs(schedule)) / 1000),
    deadlineSeconds: Math.floor(budgetMs(schedule) / 1000),
  };
  return Object.entries(properties)
    .map(([name, value]) => `${name}=${value}\n`)
    .join('');
}

function writeText(path: string, text: string): void {
  replace(path, 0o644, (draft) => fs.writeFileSync(draft, text, { flag: 'wx' }));
}

/** A reader never sees half a file, and may be another user. */
function replace(path: string, mode: number, write: (draft: string) => void): void {
  const draft = `${path}.draft`;
  fs.rmSync(draft, { force: true });
  write(draft);
  fs.chmodSync(draft, mode);
  fs.renameSync(draft, path);
}
