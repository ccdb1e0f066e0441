import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Client } from 'undici';
import { expect, onTestFinished, test, vi } from 'vitest';
import { listen } from '../../lab/ports.ts';
import { until } from '../../lab/wait.ts';
import { countConnections } from '../../src/traffic/connection-count.ts';
import { Bell, untilTick } from '../../src/waiting.ts';

const SNMP = `Tcp: RtoAlgorithm RtoMin RtoMax MaxConn ActiveOpens PassiveOpens AttemptFails EstabResets CurrEstab InSegs
Tcp: 1 200 120000 -1 40 30 2 1 7 900
`;

test("the count of connections leaves out the sidecar's own, for as long as they are open", async () => {
  const dir = mkdtempSync(join(tmpdir(), 'snmp-'));
  const server = createServer((_request, response) => response.end());
  onTestFinished(() => (server.close(), rmSync(dir, { recursive: true })));
  const snmp = join(dir, 'snmp');
  writeFileSync(snmp, SNMP);
  const client = new Client(`http://127.0.0.1:${await listen(server, '127.0.0.1')}`);
  expect(countConnections(snmp)).toBe(7);

  await Promise.all([once(client, 'connect'), client.request({ method: 'GET', path: '/' })]);
  expect(countConnections(snmp)).toBe(6);

  await client.close();
  await until('the connection to close', () => countConnections(snmp) === 7);
});

function manualClock(now) {
  const timers = [];
  const sleep = vi.fn(() => new Promise((resolve) => timers.push(resolve)));
  return { now: () => now, sleep, fire: () => timers.shift()() };
}

test('routines share one timer for each tick', async () => {
  const clock = manualClock(1_300);
  const routines = [untilTick(clock), untilTick(clock), untilTick(clock)];
  expect(clock.sleep.mock.calls).toEqual([[700]]);

  clock.fire();
  await Promise.all(routines);
  void untilTick(clock);
  expect(clock.sleep).toHaveBeenCalledTimes(2);
});

test('a bell wakes a routine before its tick', async () => {
  const clock = manualClock(0);
  const bell = new Bell(clock);
  const waiting = bell.waitAtMostFor(untilTick(clock));
  bell.ring();
  await expect(waiting).resolves.toBeUndefined();
});
