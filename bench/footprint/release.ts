// Each function makes one condition the last to be met, and returns how many milliseconds later the hook was answered.
import { Agent } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { labNodeIp } from '../../lab/containers/engines.ts';
import { sendOk, send } from '../../lab/http.ts';
import { WRITE_LAG_MS } from '../../src/model/ports.ts';
import type { Subject } from './subject.ts';

export const CALLER_CACHE = '3s';
const MIN_HOLD_MS = 2000;
const QUIET_MS = 1000;
// The hold is the withdrawal, 1 s for delivery, and the cache: about 4.7 s.
const WITHIN_HOLD_MS = 2500;
// A request after the hold's end would owe a longer silence than --quiet.
const LATE_IN_HOLD_MS = 4300;
// A hook just after a restore waits for the restore to show, and then the cache would end after the silence.
const LEAD_MS = WRITE_LAG_MS;

const releasedAt = (subject: Subject) => subject.prestop().then(() => performance.now());

export async function afterMinHold(subject: Subject): Promise<number> {
  const hookAt = performance.now();
  return (await releasedAt(subject)) - hookAt - MIN_HOLD_MS;
}

export async function afterAcknowledgement(subject: Subject): Promise<number> {
  const localAddress = labNodeIp();
  await subject.subscribe();
  const released = releasedAt(subject);
  await sleep(WITHIN_HOLD_MS);
  const body = JSON.stringify({ ...subject.instance, group: 'DEFAULT_GROUP', namespace: 'public' });
  const headers = { 'content-type': 'application/json' };
  const ackAt = performance.now();
  const { status } = await send(`${subject.url}/ack`, { method: 'POST', headers, body, localAddress });
  if (status !== 204) throw new Error(`/ack answered ${status}`);
  return (await released) - ackAt;
}

export async function afterSilence(subject: Subject): Promise<number> {
  const agent = new Agent({ keepAlive: true, localAddress: labNodeIp() });
  // The caller is busy before the hook, or its first pause would count as its rhythm and lengthen the silence.
  const released = sleep(LEAD_MS).then(() => releasedAt(subject));
  const end = performance.now() + LEAD_MS + LATE_IN_HOLD_MS - Math.random() * 200;
  let lastAt = 0;
  while (performance.now() < end) {
    lastAt = performance.now();
    await sendOk(subject.appUrl, { agent });
    await sleep(50);
  }
  return (await released.finally(() => agent.destroy())) - lastAt - QUIET_MS;
}
