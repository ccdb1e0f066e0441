import { Client } from 'undici';
import * as v from 'valibot';
import { canonicalIp, hostPort, isHostAddress, LOOPBACK } from '../address.ts';
import { MAX_DURATION_MS } from '../duration.ts';
import { exchange, ExchangeError, type Reply } from '../http.ts';
import { parseJson } from '../json.ts';
import type { Declaration, Neighbours, PollerList, SiblingState } from '../model/ports.ts';

const TIMEOUT_MS = 500;
/** A question that is given up still costs the sibling its work, so quick repeats would bury a busy one. */
const PATIENT_TIMEOUT_MS = 10_000;
const MAX_REPLY_BYTES = 4_096;
/** An asker names itself here, and a sidecar that reads its own name answers with this status. */
export const ASKER_HEADER = 'nacos-prestop-asker';
export const LOOP_DETECTED = 508;

/** `stalled`: something took the connection, so the pod has not gone. */
type NoReply = 'refused' | 'silent' | 'stalled';

const DeclarationBody = v.object({
  cacheMs: v.optional(v.pipe(v.number(), v.minValue(0), v.maxValue(MAX_DURATION_MS))),
  shared: v.optional(v.boolean()),
  acknowledgesExcept: v.optional(v.array(v.string())),
});

const SiblingBody = v.object({
  isAdmitted: v.boolean(),
  isReady: v.boolean(),
  stop: v.optional(v.picklist(['deciding', 'waiting', 'leaving'])),
});

export const PollerListBody = v.object({
  namespace: v.string(),
  group: v.string(),
  service: v.string(),
  pollers: v.array(
    v.object({
      address: v.pipe(
        v.string(),
        v.check((address) => canonicalIp(address) === address),
      ),
      agoMs: v.pipe(v.number(), v.finite(), v.minValue(0)),
    }),
  ),
});

/** An address is whatever its owner told Nacos, so requests go only to our own port number. */
export class HttpNeighbours implements Neighbours {
  /** Tells this process from the others. It is no secret. */
  readonly id = Math.random().toString(36).slice(2);

  constructor(
    private readonly port: () => number,
    private readonly ownAddresses: readonly string[],
  ) {}

  async askCaller(address: string): Promise<Declaration> {
    if (this.isOwn(address)) return 'itself';
    const reply = await this.send(address, '/caller');
    if (typeof reply === 'string') return 'silent';
    if (reply.status === LOOP_DETECTED) return 'itself';
    const body = parseJson(reply.text);
    if (!v.is(DeclarationBody, body)) return {};
    const { cacheMs, shared: isShared, acknowledgesExcept } = body;
    return { cacheMs: reply.status === 200 ? cacheMs : undefined, isShared, acknowledgesExcept };
  }

  async askSibling(address: string): Promise<SiblingState | 'none' | 'silent'> {
    const reply = this.isOwn(address) ? 'refused' : await this.send(address, '/sibling');
    if (typeof reply === 'string') return reply === 'refused' ? 'none' : 'silent';
    const body = parseJson(reply.text);
    return reply.status === 200 && v.is(SiblingBody, body) ? body : 'none';
  }

  async swapPollers(
    address: string,
    ours: PollerList,
    isPatient = false,
  ): Promise<PollerList | 'stalled' | undefined> {
    const timeoutMs = isPatient ? PATIENT_TIMEOUT_MS : TIMEOUT_MS;
    const reply = this.isOwn(address)
      ? 'refused'
      : await this.send(address, '/pollers', JSON.stringify(ours), timeoutMs);
    if (reply === 'stalled') return reply;
    const body = typeof reply === 'object' && reply.status === 200 ? parseJson(reply.text) : undefined;
    return v.is(PollerListBody, body) ? body : undefined;
  }

  private isOwn(address: string): boolean {
    return this.ownAddresses.includes(address) || LOOPBACK.includes(address);
  }

  private async send(
    address: string,
    path: string,
    body?: string,
    timeoutMs = TIMEOUT_MS,
  ): Promise<Reply | NoReply> {
    if (canonicalIp(address) !== address || !isHostAddress(address)) return 'refused';
    const url = new URL(`http://${hostPort(address, this.port())}${path}`);
    const dispatcher = new Client(url.origin, { connectTimeout: TIMEOUT_MS });
    let isConnected = false;
    dispatcher.once('connect', () => (isConnected = true));
    try {
      return await exchange(url, {
        dispatcher,
        method: body === undefined ? 'GET' : 'POST',
        headers: { [ASKER_HEADER]: this.id },
        body,
        timeoutMs,
        maxBytes: MAX_REPLY_BYTES,
      });
    } catch (error) {
      const kind = error instanceof ExchangeError ? error.kind : undefined;
      if (kind === 'too-large') return { status: 413, text: '' };
      if (kind === 'refused') return 'refused';
      return kind === 'timeout' && isConnected ? 'stalled' : 'silent';
    } finally {
      void dispatcher.destroy();
    }
  }
}
