import { describe, expect, test } from 'vitest';
import { policyOf } from '../../src/settings/policy.ts';
import { readSettings } from '../../src/settings/settings.ts';
import {
  deployment,
  fixture,
  injected,
  NACOS,
  podOf,
  removed,
  runInject,
  secret,
  settingsOf,
  shellHook,
  withEnv,
} from './support.ts';

describe('the sidecar', () => {
  test('is native by default, and an httpGet hook calls it by number', () => {
    const { spec, app, sidecar } = podOf(
      injected(deployment(), { listen: '9000', image: 'mine:2', hook: 'http' }),
    );
    expect(spec.initContainers).toEqual([sidecar]);
    expect(sidecar).toMatchObject({
      image: 'mine:2',
      restartPolicy: 'Always',
      startupProbe: { httpGet: { port: 9000 } },
    });
    expect(app.lifecycle).toEqual({ preStop: { httpGet: { path: '/prestop', port: 9000 } } });
  });

  test('moves between classic and native', () => {
    const [native, classic] = [injected(deployment()), injected(deployment(), { classic: true })];
    expect(podOf(classic).spec.containers[1]).not.toHaveProperty('restartPolicy');
    expect(podOf(injected(native, { classic: true })).spec).toEqual(podOf(classic).spec);
    expect(podOf(injected(classic, { native: true })).spec).toEqual(podOf(native).spec);
  });

  test.each([
    {},
    { callerOnly: true },
    { callerCache: '1s', drainTime: '1s' },
    { minHold: '2m' },
    { gracePeriod: '68s' },
  ])('gets settings with which serve starts: %j', (flags) => {
    const env = { ...settingsOf(deployment(), flags), PRESTOP_IP: '10.0.0.2', PRESTOP_HOST_IP: '10.0.0.1' };
    expect(policyOf(readSettings({}, env)).isShared).toBe(false);
  });

  test('does not inherit root from the pod', () => {
    const { sidecar } = podOf(injected(deployment({ pod: { securityContext: { runAsUser: 0 } } })));
    expect(sidecar.securityContext.runAsUser).toBe(1000);
  });

  test("keeps the user's tuning and earlier flags, and follows the app's address", () => {
    const tuned = injected(deployment(), { quiet: '3s', image: 'mine:1' })
      .replace('memory: 128Mi', 'memory: 1Gi')
      .replace('value: nacos:8848', 'value: moved:8848');
    const { sidecar, settings } = podOf(injected(tuned, { minHold: '4s' }));
    expect(sidecar).toMatchObject({ image: 'mine:1', resources: { limits: { memory: '1Gi' } } });
    expect(settings).toMatchObject({
      PRESTOP_QUIET: '3s',
      PRESTOP_MIN_HOLD: '4s',
      PRESTOP_NACOS: 'moved:8848',
    });
  });

  test.each([
    ['$(HOME)$$', '$$(HOME)$$$'],
    ['on', 'on'],
    ['0755', '0755'],
    ['1_000', '1_000'],
    ['a: b #c\n- d', 'a: b #c\n- d'],
    ['a\u0085b\u2028c', 'a\u0085b\u2028c'],
  ])('takes %j as text', (username, written) => {
    const text = injected(deployment(), { username, fromSecret: ['password=login/password'] });
    expect(podOf(text).settings.PRESTOP_USERNAME).toBe(written);
    expect(text).not.toMatch(/[\u0085\u2028]/);
  });

  test('with --caller-only leaves the hook and the grace period alone', () => {
    const app = shellHook('sleep 5');
    const pod = podOf(injected(deployment({ app }), { callerOnly: true, shortCaches: true }));
    expect(pod.app.lifecycle).toEqual(app.lifecycle);
    expect(pod.spec).not.toHaveProperty('terminationGracePeriodSeconds');
    expect(pod.settings).toMatchObject({ PRESTOP_CALLER_ONLY: 'true', PRESTOP_OWN_CACHE: '1s' });
  });

  test('is caller-only for an app that does not register', () => {
    const text = withEnv({ SPRING_CLOUD_NACOS_DISCOVERY_REGISTERENABLED: 'false' });
    expect(settingsOf(text).PRESTOP_CALLER_ONLY).toBe('true');
  });

  test("shares the app's user and processes for --drain-process", () => {
    const text = deployment({ app: { securityContext: { runAsUser: 7 } } });
    const output = injected(text, { drainProcess: 'java' });
    expect(podOf(output)).toMatchObject({
      spec: { shareProcessNamespace: true },
      sidecar: { securityContext: { runAsUser: 7 } },
    });
    expect(removed(output)).toBe(text);
  });

  test("mounts a named file from the app's volume", () => {
    const volumeMounts = [
      { name: 'ca', mountPath: '/etc/ca' },
      { name: 'other', mountPath: '/etc/c' },
    ];
    const { sidecar } = podOf(injected(deployment({ app: { volumeMounts } }), { caFile: '/etc/ca/ca.pem' }));
    expect(sidecar.volumeMounts.slice(1)).toEqual([{ ...volumeMounts[0], readOnly: true }]);
  });

  test('a token written in the manifest goes into the headers', () => {
    const token = '- name: PRESTOP_TOKEN\n              value: open\n            $&';
    const { app, sidecar } = podOf(
      injected(injected(deployment(), { hook: 'http' }).replace('- name: PRESTOP_IP', token)),
    );
    const httpHeaders = [{ name: 'Authorization', value: 'Bearer open' }];
    expect([app.lifecycle.preStop, sidecar.startupProbe]).toMatchObject([
      { httpGet: { httpHeaders } },
      { httpGet: { httpHeaders } },
    ]);
  });
});

test.each([
  ['fits an 11 s + 35 s hold and the drain', undefined, {}, 80],
  ['is never lowered', 300, {}, 300],
  ['is not lowered by the flag either', 300, { gracePeriod: '90s' }, 300],
  ['is as asked', 30, { gracePeriod: '1m10s' }, 70],
  ['grows with the drain time', 30, { drainTime: '2m' }, 170],
  ['shrinks with the caller cache', undefined, { callerCache: '1s' }, 50],
])('the grace period %s', (_, terminationGracePeriodSeconds, flags, expected) => {
  const { spec, settings } = podOf(injected(deployment({ pod: { terminationGracePeriodSeconds } }), flags));
  expect([spec.terminationGracePeriodSeconds, settings.PRESTOP_GRACE_PERIOD]).toEqual([
    expected,
    `${expected}s`,
  ]);
});

describe("reuse of the app's settings", () => {
  test.each([
    [
      { 'spring.cloud.nacos.discovery.server-addr': 'a', SPRING_CLOUD_NACOS_SERVER_ADDR: 'b' },
      { PRESTOP_NACOS: 'a' },
    ],
    [
      { ...NACOS, JAVA_OPTS: '-Xmx1g "-Dspring.cloud.nacos.server-addr=a:1" -Dx=y' },
      { PRESTOP_NACOS: 'a:1' },
    ],
    [{ SPRING_APPLICATION_JSON: '{"spring":{"cloud.nacos.server-addr":"a"}}' }, { PRESTOP_NACOS: 'a' }],
    [
      { NACOS_HOST: 'a', NACOS_PORT: '80' },
      { NACOS_HOST: 'a', NACOS_PORT: '80', PRESTOP_NACOS: '$(NACOS_HOST):$(NACOS_PORT)' },
    ],
    [
      { H: secret('host'), NACOS_ADDR: '$(H):8848' },
      { H: secret('host'), PRESTOP_NACOS: '$(H):8848' },
    ],
    [
      { H: 'a', NACOS_ADDR: '${H:b}:${P:8848}' },
      { H: 'a', PRESTOP_NACOS: '$(H):8848' },
    ],
    [
      { DUBBO_REGISTRY_ADDRESS: 'nacos://me:pw@a:1?namespace=n&backup=b:2' },
      { PRESTOP_NACOS: 'a:1,b:2', PRESTOP_NAMESPACE: 'n', PRESTOP_USERNAME: 'me', PRESTOP_PASSWORD: 'pw' },
    ],
    [
      { ...NACOS, SPRING_CLOUD_NACOS_ACCESSKEY: secret('id'), SPRING_CLOUD_NACOS_SECRETKEY: secret('key') },
      { PRESTOP_ACCESS_KEY: secret('id'), PRESTOP_SECRET_KEY: secret('key') },
    ],
  ])('%j', (env, expected) =>
    expect(settingsOf(deployment({ env }), { starter: false })).toMatchObject(expected),
  );

  test('a variable comes before the one that refers to it', () => {
    const names = Object.keys(settingsOf(deployment({ env: { A: 'a', B: '$(A)', NACOS_ADDR: '$(B)' } })));
    expect(names.slice(0, 3)).toEqual(['A', 'B', 'PRESTOP_NACOS']);
  });

  test('references stay references, envFrom included', () => {
    expect(podOf(injected(fixture('many.yaml'), { replaceHook: true }), 'storefront').settings).toMatchObject(
      {
        PRESTOP_NACOS: { configMapKeyRef: { name: 'shop', key: 'NACOS_SERVER_ADDR' } },
        PRESTOP_PASSWORD: { secretKeyRef: { name: 'nacos-login', key: 'password' } },
      },
    );
  });

  test.each([
    { SPRING_CLOUD_NACOS_CONFIG_NAMESPACE: 'configs' },
    { SPRING_CLOUD_NACOS_DISCOVERY_NAMESPACE: 'web', DUBBO_REGISTRY_ADDRESS: 'nacos://nacos:8848' },
  ])('a namespace that may not hold every instance is not reused: %j', (env) => {
    expect(settingsOf(withEnv(env), { starter: false })).not.toHaveProperty('PRESTOP_NAMESPACE');
  });

  test('an app in two namespaces gets both', () => {
    const text = withEnv({
      SPRING_CLOUD_NACOS_DISCOVERY_NAMESPACE: 'web',
      DUBBO_REGISTRY_ADDRESS: 'nacos://nacos:8848?namespace=rpc',
    });
    expect(settingsOf(text, { starter: false }).PRESTOP_NAMESPACE).toBe('web,rpc');
    expect(settingsOf(text), 'the starter knows them all').not.toHaveProperty('PRESTOP_NAMESPACE');
  });

  test('a flag outranks the app', () =>
    expect(settingsOf(deployment(), { nacos: 'b' }).PRESTOP_NACOS).toBe('b'));
});

describe('choosing workloads', () => {
  test('says what it skipped and why', () => {
    const { notes } = runInject(fixture('many.yaml'), { exclude: ['thumbnails'] });
    expect(notes).toContain('app.yaml:2: Deployment/nacos: skipped: it is a Nacos server');
    expect(notes).toContain('DaemonSet/thumbnails: skipped: --exclude names it');
    expect(notes).toContain('Job/reindex: skipped: it runs to completion');
    expect(notes).toContain('Deployment/storefront: injected');
  });

  test('--workload takes only those named, sign or no sign', () => {
    const text = injected(fixture('many.yaml'), {
      workload: ['daemonset/thumbnails'],
      nacos: 'a',
      replaceHook: true,
    });
    expect(podOf(text, 'thumbnails').sidecar).toBeDefined();
    expect(podOf(text, 'storefront').sidecar).toBeUndefined();
  });

  test.each([
    [
      'a database for Nacos',
      deployment({
        name: 'nacos-mysql',
        env: { MYSQL_DATABASE: 'nacos' },
        app: { image: 'nacos/nacos-mysql:8' },
      }),
    ],
    ['an app with discovery off', withEnv({ SPRING_CLOUD_NACOS_DISCOVERY_ENABLED: 'false' })],
    [
      'a hand-written sidecar',
      deployment({ pod: { initContainers: [{ name: 'x', image: 'r/nacos-prestop:1' }] } }),
    ],
    ['a file with no workload', 'kind: Service\n'],
  ])('leaves %s alone', (_, text) => expect(injected(text, { nacos: 'a' })).toBe(text));

  test('a hostNetwork pod is kept to its own ports, and its hook names a host', () => {
    const text = deployment({
      pod: { hostNetwork: true },
      app: { ports: [{ containerPort: 80 }, { containerPort: 81 }] },
    });
    const { app, settings } = podOf(injected(text, { listen: '9000', hook: 'http' }));
    expect(app.lifecycle.preStop.httpGet).toEqual({ host: '127.0.0.1', path: '/prestop', port: 9000 });
    expect(settings).toMatchObject({
      PRESTOP_APP_PORT: '80,81',
      PRESTOP_LISTEN: '9000',
    });
  });
});

const onHost = (name = 'web') => deployment({ name, pod: { hostNetwork: true } });
const twoApps = deployment({
  pod: { containers: ['a', 'b'].map((name) => ({ name, args: ['-Dnacos.addr=a'] })) },
});

test.each([
  [
    'an existing hook',
    deployment({ app: shellHook('sleep 9') }),
    {},
    /--replace-hook.*\n +exec: sh -c sleep 9$/m,
  ],
  [
    'a hook written since',
    injected(deployment({ app: shellHook('a') }), { replaceHook: true }).replace(
      '- /nacos-prestop/prestop',
      '- /mine',
    ),
    {},
    'exec: /mine',
  ],
  [
    'no address',
    deployment({ env: { SPRING_CLOUD_NACOS_CONFIG_SERVERADDR: 'a' } }),
    { hook: 'http' },
    'pass --nacos',
  ],
  [
    'an address out of sight',
    deployment({ env: {}, app: { envFrom: [{ configMapRef: { name: 'nacos' } }] } }),
    { hook: 'http' },
    'add ConfigMap/nacos to the input',
  ],
  [
    'a user with no password',
    withEnv({ NACOS_USERNAME: 'me' }),
    { starter: false },
    '--from-secret password=',
  ],
  [
    "another user's password",
    withEnv({ NACOS_USERNAME: 'me', NACOS_PASSWORD: 'x' }),
    { username: 'ops' },
    '--from-secret password=',
  ],
  ['a short grace period', deployment(), { gracePeriod: '60s' }, 'to 79s or more'],
  ['a bare number', deployment(), { drainTime: '30' }, 'with a unit'],
  ['a token', deployment(), { tokenFile: '/t' }, 'a token of its own'],
  ['a token in a Secret', deployment(), { fromSecret: ['token=a/b'], hook: 'http' }, "hook's headers"],
  ['an unknown hook', deployment(), { hook: 'tcp' }, 'one of exec, http'],
  ['short caches with no starter', deployment(), { shortCaches: true, hook: 'http' }, 'need the starter'],
  ['another shared folder', deployment(), { sharedDir: '/tmp' }, 'leave --shared-dir out'],
  ["the volume's name", deployment({ pod: { volumes: [{ name: 'nacos-prestop' }] } }), {}, 'rename that'],
  ['loopback', deployment(), { listen: '127.0.0.1:9000' }, 'port number alone'],
  ["the app's port", deployment({ app: { ports: [{ containerPort: 18848 }] } }), {}, 'pass --listen'],
  ['hostNetwork on the default port', onHost(), {}, 'pass --listen'],
  ['hostNetwork with no ports', onHost(), { listen: '9000' }, 'pass --app-port'],
  [
    'two hostNetwork pods on one port',
    `${onHost('a')}---\n${onHost('b')}`,
    { listen: '9000', appPort: '80' },
    'its own --listen',
  ],
  ['two apps', twoApps, {}, '--container with the one that registers in Nacos: a, b'],
  ['an unknown name', deployment(), { workload: ['wbe'] }, 'wbe matches no workload'],
  ['a file in no volume', deployment(), { caFile: '/ca.pem' }, 'mount it'],
  ['a signal to an unknown user', deployment(), { drainProcess: 'java' }, 'runAsUser'],
  [
    'waits beyond --drain-time',
    withEnv({ DUBBO_SERVICE_SHUTDOWN_WAIT: '20000' }),
    { drainTime: '20s' },
    'already sets 20s',
  ],
  ['no room for the waits', deployment(), { spring: true, drainTime: '2s' }, 'too short'],
])('refuses %s', (_, text, flags, message) => expect(() => injected(text, flags)).toThrow(message));

test.each([
  'curl "http://n/login?username=a&password=hunter2"',
  `curl -d '{"password": "hunter2"}' n`,
  'curl -su admin:hunter2 n',
  'curl --user=admin:hunter2 n',
  'curl http://admin:hunter2@n/',
  'curl -H "Authorization: Bearer hunter2" n',
  'wget --http-password hunter2 n',
  'NACOS_PASS=hunter2 ./stop.sh',
  './stop.sh known-from-env',
])('a shown hook hides its password: %s', (script) => {
  const text = deployment({ env: { ...NACOS, DB_PASSWORD: 'known-from-env' }, app: shellHook(script) });
  expect(() => injected(text)).toThrow(/^(?!.*(hunter2|known-from-env)).*\*\*\*/s);
});
