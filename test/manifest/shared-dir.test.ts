import { describe, expect, test } from 'vitest';
import {
  configMap,
  deployment,
  envOf,
  injected,
  NACOS,
  podOf,
  removed,
  runInject,
  secret,
  variables,
  withEnv,
} from './support.ts';

const AGENT = '-javaagent:/nacos-prestop/nacos-prestop.jar';
const MOUNT = { name: 'nacos-prestop', mountPath: '/nacos-prestop' };

test("by default the hook is the helper, and the sidecar demands the pod's token", () => {
  const { text, notes } = runInject(deployment());
  const { spec, app, sidecar, settings } = podOf(text);
  expect(app.lifecycle.preStop).toEqual({ exec: { command: ['/nacos-prestop/prestop'] } });
  expect(spec.volumes).toMatchObject([{ name: MOUNT.name, emptyDir: { medium: 'Memory' } }]);
  expect([app.volumeMounts, sidecar.volumeMounts]).toEqual([[MOUNT], [MOUNT]]);
  expect(settings.PRESTOP_TOKEN_FILE).toBe('/nacos-prestop/token');
  expect(notes).toContain('--delete-emptydir-data');
});

test('a classic sidecar has an init container, which knows its port and its timing', () => {
  const { spec } = podOf(injected(deployment(), { classic: true, listen: '9000', image: 'a:1' }));
  expect(spec.initContainers).toMatchObject([{ image: 'a:1', args: ['fill'], volumeMounts: [MOUNT] }]);
  expect(envOf(spec.initContainers[0])).toEqual({
    PRESTOP_SHARED_DIR: '/nacos-prestop',
    PRESTOP_LISTEN: '9000',
    PRESTOP_GRACE_PERIOD: '80s',
  });
});

test("the user's own token takes the place of the pod's", () => {
  const { settings } = podOf(injected(injected(deployment()), { fromSecret: ['token=login/token'] }));
  expect([settings.PRESTOP_TOKEN, settings.PRESTOP_TOKEN_FILE]).toEqual([secret('token'), undefined]);
});

test.each([
  [{ hook: 'http' }, { hook: 'exec' }, undefined],
  [{ starter: false }, { starter: true }, undefined],
  [{ shortCaches: false }, { shortCaches: true }, `${AGENT}=no-short-caches`],
])('%j holds through an upgrade, until %j', (flags, opposite, options) => {
  const upgraded = injected(injected(deployment(), flags), { image: 'next:2' });
  const { spec, app } = podOf(upgraded);
  expect([envOf(app)._JAVA_OPTIONS, spec.volumes === undefined]).toEqual([options, 'hook' in flags]);
  expect(envOf(podOf(injected(upgraded, opposite)).app)._JAVA_OPTIONS).toBe(AGENT);
});

test('the only workload needs no sign of Nacos and no address', () => {
  const { settings } = podOf(injected(deployment({ env: {} })));
  expect(Object.keys(settings).filter((name) => /NACOS|CALLER_ONLY/.test(name))).toEqual([]);
});

test('half a login is left to the starter', () => {
  expect(podOf(injected(withEnv({ NACOS_PASSWORD: secret('a') }))).settings).not.toHaveProperty(
    'PRESTOP_PASSWORD',
  );
});

describe("the app's own JVM options", () => {
  const envFrom = [{ configMapRef: { name: 'c' } }];

  test.each([
    [
      'another variable',
      withEnv({ JAVA_TOOL_OPTIONS: '-Xss1m' }),
      { JAVA_TOOL_OPTIONS: '-Xss1m', _JAVA_OPTIONS: AGENT },
    ],
    [
      'a value',
      withEnv({ _JAVA_OPTIONS: '-javaagent:a.jar', B: 'b' }),
      { _JAVA_OPTIONS: `-javaagent:a.jar ${AGENT}`, B: 'b' },
    ],
    [
      'a folded value',
      withEnv({ _JAVA_OPTIONS: 'X' }).replace(
        'value: X',
        'value: >-\n                -Da=b\n                -Dc=d',
      ),
      { _JAVA_OPTIONS: `-Da=b -Dc=d ${AGENT}` },
    ],
    [
      'valueFrom',
      withEnv({ _JAVA_OPTIONS: secret('a'), B: 'b' }).replace('value: b', 'value: b # stays'),
      {
        _JAVA_OPTIONS_OF_THE_APP: secret('a'),
        B: 'b',
        _JAVA_OPTIONS: `$(_JAVA_OPTIONS_OF_THE_APP) ${AGENT}`,
      },
    ],
    [
      'envFrom',
      configMap('c', { _JAVA_OPTIONS: '-Xss1m' }) + deployment({ app: { envFrom } }),
      { _JAVA_OPTIONS: `$(_JAVA_OPTIONS) ${AGENT}` },
    ],
  ])('stay in force: %s', (_, text, expected) => {
    const once = injected(text);
    expect(podOf(once).app.env).toEqual(variables({ ...NACOS, ...expected }));
    expect([injected(once), removed(once)]).toEqual([once, text]);
  });

  test('what the user adds to the variable later is theirs', () => {
    const edited = injected(deployment()).replace(AGENT, `${AGENT} -Xss1m`);
    expect(envOf(podOf(removed(edited)).app)._JAVA_OPTIONS).toBe('-Xss1m');
    expect(envOf(podOf(injected(edited)).app)._JAVA_OPTIONS).toBe(`-Xss1m ${AGENT}`);
  });

  test.each([
    { _JAVA_OPTIONS: { secretKeyRef: { name: 'a', key: 'b', optional: true } } },
    { _JAVA_OPTIONS: secret('a'), COPY: '$(_JAVA_OPTIONS)' },
  ])('get no starter where a reference could stay unexpanded: %j', (env) => {
    const { text, notes } = runInject(withEnv(env));
    expect(envOf(podOf(text).app)).toEqual({ ...NACOS, ...env });
    expect(notes).toContain('the starter is not attached');
  });

  test('a source out of sight gets a note', () => {
    expect(runInject(deployment({ app: { envFrom } })).notes).toContain('if ConfigMap/c sets _JAVA_OPTIONS');
  });
});
