import { createServer } from 'node:http';
import { createSecureServer } from 'node:http2';
import { expect, onTestFinished, test } from 'vitest';
import { callTo, onlineCallFor, prepareCall } from '../../src/app/calls.ts';
import { prepareProbe } from '../../src/app/probe.ts';
import { issue } from '../../src/cluster/certificates/certificate.ts';
import { findApp } from '../../src/app/processes.ts';
import { listen } from '../../lab/ports.ts';

const SIDECAR = 50;
const processes = [
  [1, 0, '/pause'],
  [10, 0, '/bin/sh /start.sh'],
  [11, 10, '/usr/bin/java -jar /srv/app.jar'],
  [20, 0, 'nginx'],
  [21, 20, 'nginx'],
  [49, 0, 'sh -c serve --drain-process app.jar'],
  [SIDECAR, 49, 'node main.js serve --drain-process app.jar'],
  [51, SIDECAR, 'ss -E'],
].map(([pid, parent, line]) => ({ pid, parent, argv: line.split(' '), command: '' }));

test.each([
  ['java', [11]],
  ['app.jar', [11]],
  ['start.sh', [11]],
  ['nginx', [20]],
  ['node', []],
  ['jav', []],
])('--drain-process %s', (name, pids) => {
  expect(findApp(processes, name, SIDECAR).map(({ pid }) => pid)).toEqual(pids);
});

test.each([
  ['http://127.0.0.1:22222/offline', undefined, { url: 'http://127.0.0.1:22222/online', method: 'GET' }],
  ['http://127.0.0.1:22222/gracefulShutdown', undefined, { url: 'http://127.0.0.1:22222/online' }],
  [
    'http://127.0.0.1/actuator/serviceregistry',
    '{"status":"DOWN"}',
    { body: '{"status":"UP"}', method: 'POST' },
  ],
])('the call that undoes %s', (url, body, expected) => {
  const call = onlineCallFor(callTo(new URL(url), body));
  expect({ ...call, url: call.url.href }).toMatchObject(expected);
});

test("no call is guessed for an app's own endpoint", () => {
  expect(onlineCallFor(callTo(new URL('http://127.0.0.1/leave'), undefined))).toBeUndefined();
});

test.each([
  ['p%40ss', 'p@ss'],
  ['100%', '100%'],
])('the password %s in a URL is sent as %s', async (typed, sent) => {
  let authorization;
  const server = createServer((request, response) => {
    authorization = request.headers.authorization;
    response.end();
  });
  onTestFinished(() => void server.close());
  const url = new URL(`http://admin:${typed}@127.0.0.1:${await listen(server, '127.0.0.1')}/offline`);
  await prepareCall('--offline-url', callTo(url, undefined), () => {})();
  expect(authorization).toBe(`Basic ${btoa(`admin:${sent}`)}`);
});

test('an app that prefers HTTP/2 is probed over HTTP/1.1, which is all that the bundle has', async () => {
  const versions: string[] = [];
  const pair = await issue('localhost', Date.now());
  const server = createSecureServer({ ...pair, allowHTTP1: true }, (request, response) => {
    versions.push(request.httpVersion);
    response.end();
  });
  onTestFinished(() => void server.close());
  const url = new URL(`https://127.0.0.1:${await listen(server, '127.0.0.1')}/health`);
  expect(await prepareProbe({ url, headers: {}, timeoutMs: 5000, onConnect() {} })()).toBe('pass');
  expect(versions).toEqual(['1.1']);
});
