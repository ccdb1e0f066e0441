import { setTimeout as sleep } from 'node:timers/promises';
import { Agent } from 'undici';
import { canonicalIp, hostPort, isHostAddress } from '../address.ts';
import { exchange } from '../http.ts';
import type { Acknowledgement } from '../model/ports.ts';

const TIMEOUT_MS = 1_000;
const MAX_REPLY_BYTES = 4_096;
const DELAYS_MS = [0, 100, 400, 1_500];

/** Tells the sidecars of removed instances that this process no longer routes to them. */
export class Acknowledger {
  // Not the global dispatcher, which may be a proxy: an acknowledgement counts for the address it comes from.
  readonly #agent = new Agent({ pipelining: 0 });
  readonly #sidecarPort: number;

  constructor(sidecarPort: number) {
    this.#sidecarPort = sidecarPort;
  }

  /**
   * Resolves to the sidecar's status, or to undefined if none answered, as for a pod that has none.
   * `isStillGone` is asked before each try, since the instance may have come back meanwhile.
   */
  async send(removal: Acknowledgement, isStillGone: () => boolean): Promise<number | undefined> {
    const ip = canonicalIp(removal.ip);
    if (ip === undefined || !isHostAddress(ip)) return undefined;
    for (const delayMs of DELAYS_MS) {
      if (delayMs > 0) await sleep(delayMs, undefined, { ref: false });
      if (!isStillGone()) return undefined;
      const status = await this.#post(ip, removal).catch(() => undefined);
      if (status !== undefined) return status;
    }
    return undefined;
  }

  close(): Promise<void> {
    return this.#agent.destroy();
  }

  async #post(ip: string, removal: Acknowledgement): Promise<number> {
    const { status } = await exchange(new URL(`http://${hostPort(ip, this.#sidecarPort)}/ack`), {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify(removal),
      dispatcher: this.#agent,
      timeoutMs: TIMEOUT_MS,
      maxBytes: MAX_REPLY_BYTES,
    });
    return status;
  }
}
