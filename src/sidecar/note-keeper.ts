import type { Notes } from '../model/ports.ts';
import type { Knowledge } from './knowledge.ts';
import type { Progress, Shutdown } from './stopping/shutdown.ts';

/** A poller's time is noted to the minute, so a busy one does not cause a write every second. */
const POLLER_STEP_MS = 60_000;

type AdmissionNotes = Required<Pick<Notes, 'wasReady' | 'wasAdmitted' | 'isOffline'>>;

/** Keeps the notes from which a restarted sidecar carries on. */
export class NoteKeeper {
  /** Turns the monotonic time of this process into one that the next can read. */
  private readonly toEpochMs: number;
  private written = '';

  constructor(private readonly known: Knowledge) {
    const { clock } = known.world;
    this.toEpochMs = Math.round(clock.epoch() - clock.now());
  }

  /** Takes over what an earlier sidecar knew about this pod. `progress` is set if its shutdown is unfinished. */
  load(): AdmissionNotes & { readonly progress?: Progress } {
    const { app, callers, world } = this.known;
    const notes = world.notebook.read();
    const isSameApp = app.predatesSidecar(notes?.listeners.flatMap(([, sockets]) => sockets) ?? []);
    const isSamePod = isSameApp || world.notebook.isPodsOwn;
    if (isSameApp) callers.noteRestart();
    for (const poller of (isSamePod && notes?.pollers) || [])
      callers.pollers.note({ ...poller, at: poller.at - this.toEpochMs });
    return {
      wasReady: isSamePod && notes?.wasReady === true,
      wasAdmitted: isSameApp && notes?.wasAdmitted === true,
      isOffline: isSamePod && notes?.isOffline === true,
      progress: notes && this.resumeStop(notes),
    };
  }

  save(shutdown: Shutdown | undefined, admission: AdmissionNotes): void {
    const { app, callers, world } = this.known;
    const toEpoch = (at: number): number => Math.round(at) + this.toEpochMs;
    const progress = shutdown?.stopsApp ? shutdown.progress : undefined;
    const notes: Notes = {
      ...admission,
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

  private resumeStop({ stop, listeners }: Notes): Progress | undefined {
    const { app } = this.known;
    if (stop === undefined) return undefined;
    const { until, startedAt, ...progress } = stop;
    app.beginStop(until - this.toEpochMs, new Map(listeners));
    if (app.isSameApp !== 'no' || !app.hasSuccessor)
      return { ...progress, startedAt: startedAt - this.toEpochMs };
    app.endStop();
    return undefined;
  }
}
