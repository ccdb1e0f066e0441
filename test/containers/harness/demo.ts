import { expect } from 'vitest';
import { sendOk } from '../../../lab/http.ts';
import { eventually } from '../../../lab/kubelet/namespace.ts';
import { APP_PORT } from '../../../lab/kubelet/ports.ts';

// Enough for the requests sent before to have been answered or lost, and for each provider to get some.
const SETTLING_REQUESTS = 20;

/** The demo's caller, which sends requests for as long as it runs. */
export class Caller {
  readonly #url: string;

  constructor(ip: string) {
    this.#url = `http://${ip}:${APP_PORT}/`;
  }

  async stats() {
    return JSON.parse(await sendOk(this.#url));
  }

  /** Its figures, once it calls these providers and no others, and each has answered it again. */
  async settlesOn(ips: string[]) {
    const providers = ips.map((ip) => `${ip}:${APP_PORT}`).sort();
    const first = await eventually(`the caller to list ${providers.join()}`, async () => {
      const stats = await this.stats();
      return stats.calling.sort().join() === providers.join() && stats;
    });
    return eventually('each provider to answer', async () => {
      const stats = await this.stats();
      const answered = providers.every((each) => stats.answers[each] > (first.answers[each] ?? 0));
      return answered && stats.sent >= first.sent + SETTLING_REQUESTS && stats;
    });
  }

  async expectNoLossOn(ips: string[]): Promise<void> {
    const { sent, lost, failures } = await this.settlesOn(ips);
    console.log(`${sent} requests, ${lost} lost`);
    expect({ lost, failures }).toEqual({ lost: 0, failures: [] });
  }
}

/** The lines of a sidecar's log that record this event. */
export function eventsIn(log: string, event: 'shutdown' | 'restored') {
  const entries = log.split('\n').flatMap((line) => (line.startsWith('{') ? [JSON.parse(line)] : []));
  return entries.filter((entry) => entry.event === event);
}
