import { describe, expect, test } from 'vitest';
import { configMap, deployment, envOf, injected, podOf, runInject, secret, withEnv } from './support.ts';

const mount = {
  app: { volumeMounts: [{ name: 'v', mountPath: '/config' }] },
  pod: { volumes: [{ name: 'v', configMap: { name: 'c' } }] },
};

describe('--spring', () => {
  const waitsOf = (text: string, flags = {}) => {
    const { app, settings } = podOf(injected(text, { spring: true, ...flags }));
    const waits = Object.entries(envOf(app)).filter(([name]) => /(PHASE|PERIOD)$/.test(name));
    return [...waits.map(([, wait]) => wait), settings.PRESTOP_DRAIN_TIME];
  };

  test('shares out the drain time', () => {
    expect(waitsOf(deployment())).toEqual(['15s', '6s', '6s', undefined]);
    expect(waitsOf(deployment(), { drainTime: '60s' })).toEqual(['30s', '12s', '12s', '60s']);
  });

  test("makes room for the user's own wait, or fits around it", () => {
    const text = deployment({ app: { args: ['--spring.lifecycle.timeout-per-shutdown-phase=PT1M'] } });
    expect(waitsOf(text)).toEqual(['6s', '6s', '75s']);
    expect(waitsOf(text, { drainTime: '70s' })).toEqual(['1s', '1s', '70s']);
  });

  test('leaves a setting in a mounted file in force', () => {
    const text =
      configMap('c', { 'application.yml': 'server:\n  shutdown: immediate\n' }) + deployment(mount);
    expect(envOf(podOf(injected(text, { spring: true })).app)).not.toHaveProperty('SERVER_SHUTDOWN');
  });
});

describe('--short-caches', () => {
  const envFrom = [{ configMapRef: { name: 'c' } }];

  test('declares them only when it is given', () => {
    expect(podOf(injected(deployment())).settings).not.toHaveProperty('PRESTOP_OWN_CACHE');
    expect(podOf(injected(deployment(), { shortCaches: true })).settings.PRESTOP_OWN_CACHE).toBe('1s');
  });

  test.each([
    ['a variable', withEnv({ SPRING_CLOUD_LOADBALANCER_CACHE_TTL: '5s' })],
    ['a per-client variable', withEnv({ ORDERS_RIBBON_SERVERLISTREFRESHINTERVAL: '500' })],
    ['JVM options', withEnv({ JAVA_TOOL_OPTIONS: '-Dribbon.ServerListRefreshInterval=9000' })],
    ['JSON', withEnv({ SPRING_APPLICATION_JSON: '{"spring.cloud.loadbalancer":{"cache":{"ttl":"9s"}}}' })],
    ['an argument', deployment({ app: { args: ['--spring.cloud.loadbalancer.cache.enabled=true'] } })],
    [
      'a script',
      deployment({ app: { command: ['sh', '-c', 'RIBBON_SERVERLISTREFRESHINTERVAL=9000 exec java'] } }),
    ],
    [
      'envFrom',
      configMap('c', { RIBBON_SERVERLISTREFRESHINTERVAL: '9000' }) + deployment({ app: { envFrom } }),
    ],
    [
      'a mounted file',
      configMap('c', { 'mine.conf': 'a.ribbon.ServerListRefreshInterval=9000' }) + deployment(mount),
    ],
    ['envFrom out of sight', deployment({ app: { envFrom } })],
    ['JVM options out of sight', withEnv({ JAVA_OPTS: secret('opts') })],
  ])('declares nothing against %s', (_, text) => {
    const result = runInject(text, { shortCaches: true });
    expect(podOf(result.text).settings).not.toHaveProperty('PRESTOP_OWN_CACHE');
    expect(result.notes).toContain('not declared');
  });

  test.each([{ starter: false }, { shortCaches: false }, { hook: 'http' }])(
    'withdraws its declaration with %j',
    (flags) => {
      const text = injected(injected(deployment(), { shortCaches: true }), flags);
      expect(podOf(text).settings).not.toHaveProperty('PRESTOP_OWN_CACHE');
    },
  );
});
