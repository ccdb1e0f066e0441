import { describe, expect, test } from 'vitest';
import { check } from '../../src/manifest/check/check.ts';
import { decodeSource } from '../../src/manifest/yaml/source.ts';
import {
  configMap,
  deployment,
  injected,
  NACOS,
  objectsIn,
  podOf,
  rulesOf,
  runInject,
  settingsOf,
  shellHook,
  withEnv,
} from './support.ts';

const joined = (...documents: string[]) => documents.join('---\n');
const plain = (name: string, app = {}, pod = {}) => deployment({ name, env: {}, app, pod });
const server = (env = {}) => deployment({ name: 'registry', env, app: { image: 'nacos/nacos-server:v2' } });
const audit = (text: string, names = {}) => check([decodeSource('app.yaml', Buffer.from(text))], names);
const injectedNames = (text: string, flags = {}) =>
  objectsIn(injected(text, { replaceHook: true, ...flags }))
    .filter(({ metadata }) => metadata.annotations)
    .map(({ metadata }) => metadata.name);

describe('a workload with its settings in the image', () => {
  const others = joined(deployment(), plain('other'));

  test.each([
    ['a Nacos server beside it', joined(server(), plain('it'))],
    ['a Service for Nacos', joined('kind: Service\nmetadata: {name: nacos}\n', plain('it'), plain('other'))],
    ['a hook that calls Nacos', joined(plain('it', shellHook('curl -X PUT r/v1/ns/instance')), others)],
    ['a script named after Nacos', joined(plain('it', shellHook('/app/nacos-offline.sh')), others)],
    [
      "a hook to the app's offline endpoint",
      joined(plain('it', { lifecycle: { preStop: { httpGet: { port: 22222, path: '/offline' } } } }), others),
    ],
    ['an image named after Nacos', joined(plain('it', { image: 'r/nacos-provider:1' }), others)],
    ['Java, beside a Nacos app', joined(plain('it', { command: ['java', '-jar', 'a.jar'] }), others)],
  ])('is injected and checked, given %s', (_, text) => {
    expect(injectedNames(text)).toContain('it');
    expect(audit(text).findings).toContainEqual(
      expect.objectContaining({ workload: 'Deployment/it', rule: 'no-readiness-probe' }),
    );
  });

  test('is injected as the only app beside a database', () =>
    expect(injectedNames(joined(plain('db', { image: 'mysql:8' }), plain('it')))).toEqual(['it']));

  test('is injected with --nacos only if no other shows a sign', () => {
    expect(injectedNames(joined(plain('a'), plain('b')), { nacos: 'n' })).toEqual(['a', 'b']);
    expect(injectedNames(others, { nacos: 'n' })).toEqual(['web']);
  });

  test('is found among its helpers', () => {
    const containers = [
      { name: 'istio-proxy' },
      { name: 'agent' },
      { name: 'main', ports: [{ containerPort: 80 }] },
    ];
    const { spec } = podOf(injected(plain('it', {}, { containers })));
    expect(spec.containers.filter(({ lifecycle }) => lifecycle)).toMatchObject([{ name: 'main' }]);
  });

  test('is named by check, which takes it with --workload', () => {
    expect(audit(plain('it'))).toMatchObject({
      nacosApps: 0,
      notes: [expect.stringContaining('--workload it')],
    });
    expect(audit(plain('it'), { workloads: ['it'] }).findings.map(({ rule }) => rule)).toContain('no-hook');
  });
});

describe('beside a Nacos server', () => {
  test.each([
    ['a database', plain('it', { image: 'r/shop-mysql:8' })],
    [
      'a renamed database',
      plain('it', { ports: [{ containerPort: 3306 }], env: [{ name: 'MYSQL_ROOT_PASSWORD' }] }),
    ],
    [
      'a database with a helper',
      plain('it', {}, { containers: [{ name: 'a', image: 'redis' }, { name: 'b' }] }),
    ],
    [
      'a renamed Nacos',
      deployment({ name: 'it', env: { PREFER_HOST_MODE: 'hostname', NACOS_SERVERS: 'a:8848' } }),
    ],
    ['an nginx that is given the address', deployment({ name: 'it', app: { image: 'nginx:1.27' } })],
    ['a dashboard', deployment({ name: 'it', app: { image: 'r:5000/sentinel-dashboard@sha256:0' } })],
    ['an app with discovery off', deployment({ name: 'it', env: { NACOS_DISCOVERY_ENABLED: 'false' } })],
    ["a node's agent", plain('it').replace('Deployment', 'DaemonSet')],
  ])('%s is skipped', (_, text) => {
    expect(injectedNames(joined(server(), text, deployment()))).toEqual(['web']);
    expect(audit(joined(server(), text)).nacosApps).toBe(0);
  });

  test.each(['orders-kafka', 'report-exporter', 'demo-nacos', 'rocketmq-consumer'])(
    'the app %s is not taken for infrastructure',
    (image) => expect(injectedNames(joined(server(), deployment({ app: { image } })))).toEqual(['web']),
  );

  test('that demands a login, a sidecar with no starter needs one', () => {
    const text = joined(server({ NACOS_AUTH_ENABLE: 'true' }), deployment());
    const without = runInject(text, { starter: false });
    expect(without.notes).toContain('demands a login');
    expect(rulesOf(without.text)).toEqual(['sidecar-mismatch']);
    expect(runInject(text).notes).not.toContain('demands a login');
  });
});

test("a registry in a console's own file is no sign", () => {
  const settings = configMap('c', { 'application.properties': 'console.registry=nacos://r:8848' });
  const volumeMounts = [{ name: 'c', mountPath: '/config' }];
  const tool = plain('tool', { volumeMounts }, { volumes: [{ name: 'c', configMap: { name: 'c' } }] });
  expect(injectedNames(settings + joined(tool, deployment()))).toEqual(['web']);
});

test('--exclude gets past a refusal, and the count says what was done', () => {
  const text = joined(deployment(), deployment({ name: 'old', app: shellHook('sleep 1') }), server());
  expect(() => injected(text)).toThrow(/--exclude old\n0 of 3 workloads injected$/);
  const { notes, text: once } = runInject(text, { exclude: ['deployment/old', 'odl'] });
  expect(notes).toMatch(/^--exclude odl matches nothing.*\n1 of 3 workloads injected$/s);
  expect(audit(once)).toMatchObject({ workloads: 3, nacosApps: 2, withSidecar: 1 });
  expect(audit(once, { exclude: ['old'] })).toMatchObject({ workloads: 2, nacosApps: 1 });
});

test.each([
  ['an empty input', ''],
  ['a kind that is not supported', deployment().replace('Deployment', 'DeploymentConfig')],
])('%s is no success', (_, text) => expect(() => injected(text)).toThrow(/0 of \d workloads? injected/));

describe("the app's address", () => {
  test('may be NACOS_SERVER_IP with its port', () => {
    const env = { NACOS_SERVER_IP: 'r', NACOS_SERVER_PORT: '80' };
    expect(settingsOf(deployment({ env })).PRESTOP_NACOS).toBe('$(NACOS_SERVER_IP):$(NACOS_SERVER_PORT)');
  });

  test.each(['${ADDR}', '$ADDR', '${HOST}:${PORT}'])('%s is copied for envsubst, with a note', (address) => {
    const env = { NACOS_ADDR: address, NACOS_NAMESPACE: '${STAGE}' };
    const { text, notes } = runInject(deployment({ env }));
    expect(podOf(text).settings).toMatchObject({ PRESTOP_NACOS: address, PRESTOP_NAMESPACE: '${STAGE}' });
    expect(notes).toContain('envsubst');
  });

  test("on loopback gets a note, unless the pod has the node's network", () => {
    const env = { APP_ARGS: '--spring.cloud.nacos.server-addr=127.0.0.1:8848' };
    expect(runInject(deployment({ env })).notes).toContain('the pod itself');
    expect(audit(deployment({ env })).notes).toEqual([expect.stringContaining('the pod itself')]);
    expect(audit(deployment({ env, pod: { hostNetwork: true } })).notes).toEqual([]);
  });
});

test('NACOS_REGISTER_ENABLED=false makes a caller only', () =>
  expect(settingsOf(withEnv({ NACOS_REGISTER_ENABLED: 'false' })).PRESTOP_CALLER_ONLY).toBe('true'));

test.each([
  ['[ -f /app/site.env ] && . /app/site.env', 'wait-too-short'],
  ['. /app/stop.sh', 'opaque-hook'],
])('a hook that starts with %s is %s', (start, rule) => {
  const app = shellHook(`${start}\ncurl -m 3 localhost/actuator/serviceregistry\nsleep 12`);
  expect(rulesOf(deployment({ env: NACOS, app }))).toEqual(['no-readiness-probe', rule]);
});
