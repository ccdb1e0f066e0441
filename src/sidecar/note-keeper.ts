import type { Notes } from '../model/ports.ts';
import type { Knowledge } from './knowledge.ts';
import type { Earlier, Shutdown } from './stopping/shutdown.ts';

/** A poller's time is noted to the minute, so a busy one does not cause a write every second. */
const POLLER_STEP_MS = 60_000;

/** Keeps the notes from which a restarted sidecar carries on. */
export class NoteKeeper {
  /** Turns the monotonic time of this process into one that the next can read. */
  private readonly toEpochMs: number;
  private written = '';

  constructor(private readonly known: Knowledge) {
    const { clock } = known.world;
    this.toEpochMs = Math.round(clock.epoch() - clock.now());
  }

  /** Takes over what an earlier sidecar knew about this app. Returns its shutdown, if one is unfinished. */
  load(): Earlier | undefined {
    const { app, callers, world } = this.known;
    const notes = world.notebook.read();
    if (notes === undefined) return undefined;
    const listeners = new Map(notes.listeners);
    if (app.predatesSidecar([...listeners.values()].flat())) {
      callers.noteRestart();
      for (const poller of notes.pollers) callers.pollers.note({ ...poller, at: poller.at - this.toEpochMs });
    }
    if (notes.stop === undefined) return undefined;
    const { until, startedAt, ...progress } = notes.stop;
    app.beginStop(until - this.toEpochMs, listeners);
    if (app.isSameApp !== 'no' || !app.hasSuccessor)
      return { ...progress, startedAt: startedAt - this.toEpochMs };
    app.endStop();
    return undefined;
  }

  save(shutdown: Shutdown | undefined): void {
    const { app, callers, world } = this.known;
    const toEpoch = (at: number): number => Math.round(at) + this.toEpochMs;
    const progress = shutdown?.stopsApp ? shutdown.progress : undefined;
    const notes: Notes = {
      listeners: [...app.listeners],
      pollers: callers.pollers.all
        .map(({ address, port, at }) => ({
          address,
          port,
          at: Math.floor(toEpoch(at) / POLLER_STEP_MS) * POLLER_STEP_MS,
        }))
        .sort((a, b) => a.at - b.at || (a.address < b.address ? -1 : 1)),
      stop: progress && {
        ...progress,
        startedAt: toEpoch(progress.startedAt),
        until: toEpoch(app.overdueAt),
      },
    };
    const text = JSON.stringify(notes);
    if (text !== this.written) world.notebook.write(notes);
    this.written = text;
  }
}
