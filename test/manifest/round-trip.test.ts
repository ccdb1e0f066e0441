import * as fc from 'fast-check';
import { readdirSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { Document, parse, stringify, visit } from 'yaml';
import {
  deployment,
  fixture,
  injected,
  NACOS,
  objectsIn,
  pathTo,
  podOf,
  removed,
  rulesOf,
  secret,
  variables,
} from './support.ts';

const ALL = { replaceHook: true, spring: true, shortCaches: true };
const FIXTURES = readdirSync(pathTo('fixtures')).filter((name) => name !== 'frozen');

describe.each(FIXTURES)('%s', (name) => {
  test.each(['\n', '\r\n'])('comes back byte for byte, with %j line ends', (lineEnd) => {
    const original = fixture(name).replaceAll('\n', lineEnd);
    const once = injected(original, ALL);
    expect(once).toContain('PRESTOP_NACOS');
    expect(once.split('\n')).toHaveLength(once.split(lineEnd).length);
    expect(once.replaceAll(lineEnd, '\n')).toBe(injected(fixture(name), ALL));
    expect(injected(once, ALL)).toBe(once);
    expect(injected(once)).toBe(once);
    expect(removed(once)).toBe(original);
  });
});

test('only the hook and the grace period leave the text', () => {
  const after = injected(fixture('commented.yaml'), ALL).split('\n');
  let next = 0;
  const gone = fixture('commented.yaml')
    .split('\n')
    .filter((line) => {
      const found = after.indexOf(line, next);
      if (found >= 0) next = found + 1;
      return found < 0;
    });
  expect(gone.map((line) => line.trim())).toEqual([
    'terminationGracePeriodSeconds: 30 # 默认值',
    '# 脚本在镜像里',
    'command: ["/bin/sh", "-c", "/opt/basket/stop.sh"]',
  ]);
  expect(after).toContain('      terminationGracePeriodSeconds: 80 # 默认值');
});

test('a comment after an empty value stays with its key', () => {
  const text = `${deployment()}      initContainers: [] # none yet\n`;
  expect(injected(text)).toContain('initContainers: # none yet\n');
  expect(removed(injected(injected(text), { image: 'next:2' }))).toBe(text);
});

test('JSON stays JSON', () => {
  const [item] = JSON.parse(injected(fixture('list.json'), ALL)).items;
  expect(item.spec.template.spec.initContainers[0].name).toBe('nacos-prestop');
});

describe('anchors', () => {
  test('a change made through an alias or a merge reaches no one else', () => {
    const { spec, app } = podOf(injected(fixture('anchors.yaml'), ALL), 'search');
    expect(app.env).toContainEqual({ name: 'SERVER_SHUTDOWN', value: 'graceful' });
    expect(spec.initContainers[0]).toEqual({ name: 'migrate', image: app.image, env: variables(NACOS) });
  });

  test('a change inside an anchor that is used again is refused', () => {
    const text = `${deployment().replace('env:', 'env: &shared')}      initContainers:\n        - {name: a, env: *shared}\n`;
    expect(removed(injected(text, { starter: false }))).toBe(text);
    expect(() => injected(text)).toThrow(/&shared must change.*alias on line 21/);
  });
});

describe('after the user has touched an injected file', () => {
  const original = fixture('exported.yaml');
  const once = injected(original, ALL);

  test.each([
    ['sorted keys', (value) => stringify(value, { sortMapEntries: true, indent: 4 })],
    ['JSON', (value) => JSON.stringify(value, null, '\t')],
  ])('a rewrite as %s changes nothing that inject and --remove mean', (_, rewrite) => {
    const text = rewrite(parse(once));
    expect(injected(text)).toBe(text);
    expect(removed(text)).toBe(rewrite(parse(original)));
  });

  test('what they added or changed stays', () => {
    const edited = once
      .replace('value: graceful', 'value: immediate\n        - name: MINE\n          value: x')
      .replace('terminationGracePeriodSeconds: 90', 'terminationGracePeriodSeconds: 200');
    const { app, spec } = podOf(removed(edited));
    expect(app.env.slice(2)).toEqual(variables({ SERVER_SHUTDOWN: 'immediate', MINE: 'x' }));
    expect(spec.terminationGracePeriodSeconds).toBe(200);
    expect(podOf(injected(edited)).settings.PRESTOP_GRACE_PERIOD).toBe('200s');
  });

  test.each([{}, { callerOnly: true, shortCaches: true }])(
    'a renamed app container is cleared all the same: %j',
    (flags) => {
      const rename = (text: string) => text.replace('name: app\n', 'name: main\n');
      expect(removed(rename(injected(deployment(), flags)))).toBe(rename(deployment()));
    },
  );
});

describe('the stored format', () => {
  // Written by earlier releases. Never regenerate them: users' repositories hold files like them.
  const frozen = fixture('frozen/version-1.yaml');
  const original = fixture('frozen/version-1.original.yaml');

  test('version 1 is removed exactly', () => expect(removed(frozen)).toBe(original));

  test('version 1 is upgraded with its settings, and still removed exactly', () => {
    const upgraded = injected(frozen, { image: 'next:2' });
    expect(podOf(upgraded, 'stock').settings).toMatchObject({ PRESTOP_QUIET: '2s', PRESTOP_OWN_CACHE: '1s' });
    expect(removed(upgraded)).toBe(original);
  });

  test('version 1 with short caches fails the check until it is upgraded', () => {
    expect(rulesOf(frozen)).toContain('own-cache-mismatch');
    expect(rulesOf(injected(frozen, { image: 'next:2' }))).not.toContain('own-cache-mismatch');
  });

  test('version 2 is removed exactly, before and after an upgrade', () => {
    const second = fixture('frozen/version-2.yaml');
    expect([removed(second), removed(injected(second, { image: 'next:2' }))]).toEqual([original, original]);
  });

  test.each(['1', '2'])('version %s becomes what a first injection gives', (version) => {
    const upgraded = injected(fixture(`frozen/version-${version}.yaml`), { image: 'next:2' });
    expect(upgraded).not.toMatch(/SPRING_MAIN_SOURCES|RIBBON_|LOADBALANCER_CACHE|short-caches/);
    expect(podOf(upgraded, 'stock').app.lifecycle.preStop).toEqual({
      exec: { command: ['/nacos-prestop/prestop'] },
    });
    expect(injected(upgraded)).toBe(upgraded);
  });

  test.each(['1', '2'])(
    'version %s keeps its hook for as long as it keeps its image, which has no helper',
    (version) => {
      const kept = injected(fixture(`frozen/version-${version}.yaml`));
      expect(kept).not.toMatch(/javaagent|emptyDir|PRESTOP_OWN_CACHE/);
      expect([injected(kept), removed(kept)]).toEqual([kept, original]);
      expect(podOf(injected(kept, { image: 'next:2' }), 'stock').settings.PRESTOP_OWN_CACHE).toBe('1s');
    },
  );

  test('version 3 is removed exactly, before and after an upgrade', () => {
    const [third, before] = [fixture('frozen/version-3.yaml'), fixture('frozen/version-3.original.yaml')];
    expect([removed(third), removed(injected(third, { image: 'next:2' }))]).toEqual([before, before]);
  });

  test('a later version or a damaged record is refused', () => {
    expect(() => removed(frozen.replace(/(?<=version\W+)1/, '4'))).toThrow('upgrade nacos-prestop');
    expect(() => removed(frozen.replace(/(?<=version\W+)1/, 'x'))).toThrow('is damaged');
  });
});

const maybe = <T>(...values: T[]) => fc.constantFrom<T | undefined>(undefined, ...values);
const someText = fc.oneof(
  fc.string({ unit: fc.constantFrom(...'ab $()#:-\'"\\\n{}[]&*é订'.split('')) }),
  fc.constantFrom('on', '0755', '1e3', '~'),
);
const someHook = someText.map((text) => ({ exec: { command: ['sh', '-c', `echo ${text}`] } }));

const someWorkload = fc
  .record({
    isPod: fc.boolean(),
    annotations: maybe<object | null>(null, {}, { team: 'a' }),
    podMetadata: maybe<object | null>(
      null,
      {},
      { annotations: null },
      { annotations: {} },
      { annotations: { a: 'b' } },
    ),
    volumes: maybe<object | null>(null, [], [{ name: 'data', emptyDir: {} }]),
    volumeMounts: maybe<object | null>(null, [], [{ name: 'data', mountPath: '/data' }]),
    initContainers: maybe<object | null>(null, [], [{ name: 'init', image: 'init' }]),
    terminationGracePeriodSeconds: maybe<number | null>(null, 30, 45, 300),
    env: fc.oneof(
      maybe<object | null>(null, []),
      fc
        .tuple(
          fc.constantFrom('NOTE', '_JAVA_OPTIONS'),
          fc.oneof(
            someText.map((value) => ({ value })),
            fc.constant({ valueFrom: secret('a') }),
          ),
        )
        .map(([name, source]) => [
          { name, ...source },
          { name: 'LAST', value: 'a' },
        ]),
    ),
    lifecycle: fc.oneof(
      maybe<object | null>(null, {}, { preStop: null }, { preStop: { httpGet: { path: '/bye', port: 80 } } }),
      fc.record({ preStop: someHook, postStart: someHook }, { requiredKeys: [] }),
    ),
  })
  .map(({ isPod, annotations, podMetadata, volumeMounts, env, lifecycle, ...rest }) => {
    const app = {
      name: 'app',
      args: ['--spring.cloud.nacos.server-addr=nacos'],
      env,
      lifecycle,
      volumeMounts,
    };
    const spec = { ...rest, containers: [{ name: 'logs' }, app] };
    const metadata = { name: 'web', annotations };
    const object = isPod
      ? { kind: 'Pod', metadata, spec }
      : { kind: 'Rollout', metadata, spec: { template: { metadata: podMetadata, spec } } };
    return JSON.parse(JSON.stringify(object));
  });

const someLayout = fc.record({
  json: fc.oneof({ weight: 3, arbitrary: fc.constant(undefined) }, fc.constantFrom('', '  ', '\t')),
  options: fc.record({
    indent: fc.integer({ min: 2, max: 4 }),
    indentSeq: fc.boolean(),
    nullStr: fc.constantFrom('', 'null', '~'),
    sortMapEntries: fc.boolean(),
  }),
  // For each node in turn: flow style, a comment after it or before it, a blank line, an anchor, or nothing.
  quirks: fc.array(fc.integer({ min: 0, max: 9 }), { minLength: 50, maxLength: 50 }),
  lineEnd: fc.constantFrom('\n', '\r\n'),
  endsLine: fc.boolean(),
});

function write(value: object, { json, options, quirks, lineEnd, endsLine }) {
  const document = new Document(value, { ...options, version: '1.1', directives: undefined });
  let index = 0;
  visit(document, {
    Node(key, node) {
      if (key === 'key') return;
      const quirk = [
        { flow: true },
        { comment: ' a' },
        { commentBefore: ' b' },
        { spaceBefore: true },
        { anchor: 'c' },
      ];
      Object.assign(node, quirk[quirks[index++]]);
    },
  });
  const text = json === undefined ? document.toString(options) : `${JSON.stringify(value, null, json)}\n`;
  return (endsLine ? text : text.trimEnd()).replaceAll('\n', lineEnd);
}

const someFlags = fc.record(
  {
    spring: fc.constant(true),
    hook: fc.constantFrom('exec', 'http'),
    shortCaches: fc.constant(false),
    classic: fc.constant(true),
    callerOnly: fc.constant(true as const),
    offlineBody: someText.map((text) => JSON.stringify(text)),
  },
  { requiredKeys: [] },
);

test('any layout: injecting twice changes nothing, and --remove undoes any series of runs', async () => {
  const property = fc.property(
    someWorkload,
    fc.boolean(),
    someLayout,
    someFlags,
    someFlags,
    (workload, isList, layout, first, second) => {
      const value = isList ? { kind: 'List', items: [workload, structuredClone(workload)] } : workload;
      const original = write(value, layout);
      // The library writes a few layouts that it cannot read back.
      fc.pre(readsAs(original, isList ? value.items : [workload]));
      const once = injected(original, { ...first, replaceHook: true });
      expect(podOf(once).sidecar.args).toEqual(['serve']);
      expect(injected(once, first)).toBe(once);
      expect(removed(injected(once, { ...second, replaceHook: true }))).toBe(original);
    },
  );
  await fc.assert(property, {
    seed: Number(process.env.SEED ?? 1),
    numRuns: Number(process.env.CASES ?? 60),
  });
}, 600_000);

function readsAs(text: string, objects: object[]) {
  try {
    expect(objectsIn(text)).toEqual(objects);
    return true;
  } catch {
    return false;
  }
}
