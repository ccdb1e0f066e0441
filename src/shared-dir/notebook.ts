import { lstatSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as v from 'valibot';
import { parseJson } from '../json.ts';
import type { Log, Notebook, Notes } from '../model/ports.ts';

/** Kubernetes keeps it for as long as the pod lives, and it is writable under a read-only root. */
const DEFAULT_FOLDER = '/dev/shm';

const NotesFile = v.object({
  v: v.literal(1),
  listeners: v.array(v.tuple([v.number(), v.array(v.string())])),
  pollers: v.array(v.object({ address: v.string(), port: v.number(), at: v.number() })),
  wasReady: v.optional(v.boolean()),
  wasAdmitted: v.optional(v.boolean()),
  isOffline: v.optional(v.boolean()),
  stop: v.optional(
    v.object({ startedAt: v.number(), until: v.number(), isReleased: v.boolean(), wentOffline: v.boolean() }),
  ),
});

export class FileNotebook implements Notebook {
  readonly isPodsOwn: boolean;
  private readonly path: string;
  private hasFailed = false;

  /** `owner` tells sidecars apart where they share the default folder. */
  constructor(
    sharedDir: string | undefined,
    owner: string,
    private readonly log: Log,
  ) {
    this.isPodsOwn = sharedDir !== undefined;
    this.path =
      sharedDir === undefined
        ? join(DEFAULT_FOLDER, `nacos-prestop-${encodeURIComponent(owner)}.json`)
        : join(sharedDir, 'notes.json');
  }

  read(): Notes | undefined {
    try {
      // Anyone on a host can write to the default folder.
      if (lstatSync(this.path).uid !== process.getuid?.()) return undefined;
      const notes = parseJson(readFileSync(this.path, 'utf8'));
      return v.is(NotesFile, notes) ? notes : undefined;
    } catch {
      return undefined;
    }
  }

  write(notes: Notes): void {
    const draft = `${this.path}.new`;
    try {
      rmSync(draft, { force: true });
      // With no app and no shutdown there is nothing to carry on.
      if (!this.isPodsOwn && notes.listeners.length === 0 && notes.stop === undefined)
        return rmSync(this.path, { force: true });
      writeFileSync(draft, JSON.stringify({ v: 1, ...notes }), { flag: 'wx', mode: 0o600 });
      renameSync(draft, this.path);
    } catch (error) {
      const { code } = error as NodeJS.ErrnoException;
      if (!this.hasFailed)
        this.log.warn(
          {},
          `cannot write notes (${code}), so a restart would forget callers: set --shared-dir`,
        );
      this.hasFailed = true;
    }
  }
}
