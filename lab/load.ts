/** A timer may fire a little early, and a slow load would then skip a whole period. */
const EARLY_MS = 2;

export interface LoadResult {
  sent: number;
  lost: number;
  /** `at` is when the request was sent, in epoch milliseconds. */
  failures: { at: number; reason: string }[];
}

export interface Load extends Readonly<LoadResult> {
  /** Stops sending and waits for the requests under way. */
  stop(): Promise<LoadResult>;
}

/**
 * Calls `request` at a fixed rate, however slow the answers are, and never retries.
 * A request is lost when its promise rejects.
 */
export function startLoad(perSecond: number, request: (index: number) => Promise<unknown>): Load {
  const startedAt = performance.now();
  const underWay = new Set<Promise<void>>();

  const sendOne = async () => {
    const at = Date.now();
    try {
      await request(load.sent++);
    } catch (error) {
      load.lost++;
      load.failures.push({ at, reason: error instanceof Error ? error.message : String(error) });
    }
  };
  // Timers run late on a busy machine, so each tick sends all that is due.
  const sendDue = () => {
    while (load.sent <= ((performance.now() - startedAt + EARLY_MS) * perSecond) / 1000) {
      const pending = sendOne().finally(() => underWay.delete(pending));
      underWay.add(pending);
    }
  };
  const timer = setInterval(sendDue, 1000 / perSecond);

  const load = {
    sent: 0,
    lost: 0,
    failures: [] as LoadResult['failures'],
    async stop() {
      clearInterval(timer);
      await Promise.all(underWay);
      return { sent: load.sent, lost: load.lost, failures: load.failures };
    },
  };
  sendDue();
  return load;
}
