import { expect, test } from 'vitest';
import { readSettings } from '../../src/settings/settings.ts';
import { deployment, findings, injected, rulesOf, settingsOf } from './support.ts';

const get = (path: string, port: number | string, rest = {}) => ({ httpGet: { path, port }, ...rest });
const ports = [{ name: 'http', containerPort: 8080 }];

test.each([
  ['no probe', {}, 'none'],
  ['one that only connects', { livenessProbe: { tcpSocket: { port: 80 } } }, 'none'],
  ['one of another host', { livenessProbe: { httpGet: { host: 'a', port: 80 } } }, 'none'],
  [
    'a named port, and one item a probe',
    { ports, readinessProbe: get('/up', 'http', { periodSeconds: 5 }), livenessProbe: get('up', 8080) },
    '8080/up@5s,8080/up@10s',
  ],
  ['a command', { startupProbe: { exec: { command: ['true'] }, periodSeconds: 30 } }, 'exec@30s'],
  ['gRPC', { livenessProbe: { grpc: { port: 90, service: 'a' } } }, '90/grpc.health.v1.Health/a@10s'],
  [
    'an odd path',
    { livenessProbe: get('/a b?c=d,e;$(F)@，', 80) },
    '80/a%20b?c=d%2Ce%3B%24(F)%40%EF%BC%8C@10s',
  ],
  ['a port that is not filled in', { livenessProbe: get('/', '${PORT}') }, undefined],
])('inject passes on %s', (_, app, expected) => {
  const probes = settingsOf(deployment({ app })).PRESTOP_PROBES;
  expect(probes).toBe(expected);
  expect(() => readSettings({ probes }, {})).not.toThrow();
});

test("other containers' probes count, since they come to the same address", () => {
  const proxy = { name: 'proxy', restartPolicy: 'Always', readinessProbe: get('/', 81) };
  expect(settingsOf(deployment({ pod: { initContainers: [proxy] } })).PRESTOP_PROBES).toBe('81/@10s');
});

test('check notices a changed probe, and inject follows it', () => {
  const text = injected(deployment({ app: { livenessProbe: get('/up', 80, { periodSeconds: 7 }) } }));
  const changed = text.replace('periodSeconds: 7', 'periodSeconds: 3');
  expect(rulesOf(text)).toEqual([]);
  expect(findings(changed)).toMatchObject([
    { rule: 'probes-mismatch', fix: expect.stringContaining('80/up@3s') },
  ]);
  expect(rulesOf(injected(changed))).toEqual([]);
});

test.each([
  ['80/b@10s, 80/a@10000ms', []],
  ['none', ['probes-mismatch']],
])('check reads the annotation of the Kustomize component: %s', (probes, expected) => {
  const app = { readinessProbe: get('/a', 80), livenessProbe: get('/b', 80) };
  const text = injected(deployment({ app, metadata: { annotations: { probes } } })).replace(
    /value: 80\/a.*/,
    `valueFrom: {fieldRef: {fieldPath: "metadata.annotations['probes']"}}`,
  );
  expect(rulesOf(text)).toEqual(expected);
});
