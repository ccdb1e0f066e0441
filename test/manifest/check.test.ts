import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { RULES } from '../../src/manifest/check/finding.ts';
import { deployment, findings, fixture, injected, NACOS, pathTo, rulesOf, shellHook } from './support.ts';

const readinessProbe = { tcpSocket: { port: 80 } };
const OFFLINE = 'curl -m 5 localhost:22222/offline';
const API = 'curl -m 5 -X';
const INSTANCE = 'http://nacos:8848/nacos/v3/admin/ns/instance';

const appWith = (app: object, { env = {}, pod = {} } = {}) =>
  deployment({
    env: { ...NACOS, ...env },
    app: { readinessProbe, ...app },
    pod: { terminationGracePeriodSeconds: 90, ...pod },
  });
const script = (text: string, rest = {}) => appWith(shellHook(text), rest);
const command = (...words: string[]) => appWith({ lifecycle: { preStop: { exec: { command: words } } } });
const GOOD = shellHook(`${OFFLINE}; sleep 40`);

test.each([
  ['commented.yaml', [[26, 'opaque-hook']]],
  [
    'exported.yaml',
    [
      [21, 'no-readiness-probe'],
      [28, 'no-withdrawal'],
    ],
  ],
  [
    'many.yaml',
    [
      [46, 'no-readiness-probe'],
      [46, 'no-hook'],
      [72, 'no-readiness-probe'],
      [75, 'wait-fills-grace'],
      [75, 'wait-too-short'],
      [75, 'no-timeout'],
      [75, 'hidden-errors'],
    ],
  ],
])('%s has findings on the right lines, with either line end', (name, expected) => {
  for (const text of [fixture(name), `\uFEFF${fixture(name).replaceAll('\n', '\r\n')}`]) {
    expect(findings(text).map(({ line, rule }) => [line, rule])).toEqual(expected);
  }
});

describe('without the sidecar', () => {
  test.each([
    ['a sound hook', appWith(GOOD), []],
    [
      'a sound hook over several lines',
      script(`# it's time\n${OFFLINE} \\\n  || true\necho "a; b" &&\nsleep 1m\n`),
      [],
    ],
    ['a wait in a variable', script(`${OFFLINE}; sleep $WAIT`, { env: { WAIT: '40' } }), []],
    ['an app with no Nacos', deployment({ env: {}, app: shellHook('nginx -s quit; sleep 5') }), []],
    ['no hook', appWith({}), ['no-hook']],
    [
      'a sleep action',
      appWith({ lifecycle: { preStop: { sleep: { seconds: 88 } } } }),
      ['wait-fills-grace', 'no-withdrawal'],
    ],
    [
      'a sleep that leaves too little',
      script(`${OFFLINE}; sleep 40`, { env: { SPRING_LIFECYCLE_TIMEOUTPERSHUTDOWNPHASE: '1m' } }),
      ['wait-fills-grace'],
    ],
    ['a sleep before the call', script(`sleep 40; ${OFFLINE}`), ['wait-too-short']],
    ['a sleep of unknown length', script(`${OFFLINE}; sleep \${WAIT:-5}`), ['opaque-hook']],
    ['a loop', script(`${OFFLINE}; while pgrep java; do sleep 1; done`), ['opaque-hook']],
    [
      'a DELETE',
      script(`${API} DELETE "${INSTANCE}?ip=$(hostname -i)&port=80"; sleep 40`),
      ['delete-live-instance'],
    ],
    ['a disable', script(`${API}PUT '${INSTANCE}?enabled=false'; sleep 40`), ['never-restored']],
    [
      'two updates',
      script(`${API} PUT ${INSTANCE} -d weight=0; ${API} PUT ${INSTANCE} -d enabled=false; sleep 40`),
      ['never-restored', 'partial-update'],
    ],
    [
      'the v1 API',
      script(`${API} DELETE nacos/nacos/v1/ns/instance; sleep 40`),
      ['delete-live-instance', 'old-api'],
    ],
    [
      'no login',
      script(`${API} DELETE ${INSTANCE}; sleep 40`, { env: { NACOS_USERNAME: 'a' } }),
      ['delete-live-instance', 'no-token'],
    ],
    ['&& before the wait', script(`tar cf logs.tar logs && ${OFFLINE} && sleep 40`), ['chained-wait']],
    ['no timeout', script('wget localhost:22222/offline; sleep 40'), ['no-timeout']],
    ['a timeout command', script('timeout 5 wget localhost:22222/offline; sleep 40'), []],
    [
      'an unexposed endpoint',
      script('curl -m 5 -d {} localhost/actuator/shutdown; sleep 40', {
        env: { MANAGEMENT_ENDPOINTS_WEB_EXPOSURE_INCLUDE: 'health' },
      }),
      ['endpoint-not-exposed'],
    ],
    [
      'a second argument to sh -c',
      command('sh', '-c', OFFLINE, 'sleep 60'),
      ['never-runs', 'wait-too-short'],
    ],
    ['shell text with no shell', command('sleep 40'), ['never-runs', 'opaque-hook']],
    ['a stray >-', script(`>- ${OFFLINE}; sleep 40`), ['never-runs']],
    ['an unquoted &', script(`${OFFLINE}?a=1&b=2; sleep 40`), ['never-runs']],
    ['lifecycle on the pod', appWith({}, { pod: GOOD }), ['no-hook', 'misplaced-hook']],
    ['preStop on the container', appWith(GOOD.lifecycle), ['no-hook', 'misplaced-hook']],
    [
      'a misspelt preStop',
      appWith({ lifecycle: { prestop: GOOD.lifecycle.preStop } }),
      ['no-hook', 'misplaced-hook'],
    ],
    [
      'a grace period on the container',
      appWith({ ...GOOD, terminationGracePeriodSeconds: 90 }),
      ['misplaced-hook'],
    ],
    [
      'a hook on an init container',
      appWith(GOOD, { pod: { initContainers: [{ name: 'a', ...GOOD }] } }),
      ['misplaced-hook'],
    ],
    [
      'two lifecycles',
      appWith(GOOD).replace('lifecycle:', 'lifecycle: {}\n          lifecycle:'),
      ['misplaced-hook'],
    ],
    [
      'a shell that stays',
      appWith({ ...GOOD, command: ['sh', '-c'], args: ['cd /app; java -jar a.jar'] }),
      ['sigterm-swallowed'],
    ],
    ['a shell that execs', appWith({ ...GOOD, command: ['sh', '-c', 'cd /app; exec java -jar a.jar'] }), []],
  ])('%s', (_, text, expected) => expect(rulesOf(text)).toEqual(expected));
});

describe('with the sidecar', () => {
  const sound = injected(deployment({ env: { ...NACOS, NACOS_NAMESPACE: 'prod' } }), {
    spring: true,
    hook: 'http',
  });
  const declaring = (env = {}) => injected(deployment({ env: { ...NACOS, ...env } }), { ownCache: '1s' });
  const change = (from: string | RegExp, to: string) =>
    sound.replace(/^ +nacos-prestop\/injected.*\n/m, '').replace(from, to);
  const setting = (name: string, value: string) =>
    change('- name: PRESTOP_IP', `- {name: ${name}, value: "${value}"}\n            - name: PRESTOP_IP`);
  const appVariable = (name: string, value: string) =>
    change(
      '- name: SERVER_SHUTDOWN',
      `- {name: ${name}, value: "${value}"}\n            - name: SERVER_SHUTDOWN`,
    );
  const marked = (metadata: object) => injected(deployment({ metadata }), { hook: 'http' });
  const inNamespace = (labels: object) =>
    `${JSON.stringify({ kind: 'Namespace', metadata: { name: 'shop', labels } })}\n---\n${marked({}).replace('name: web', 'name: web\n  namespace: shop')}`;
  const excluded = { 'traffic.sidecar.istio.io/excludeInboundPorts': '1, 18848' };
  const istio = { labels: { 'sidecar.istio.io/inject': 'true' } };

  test.each(['anchors.yaml', 'commented.yaml', 'exported.yaml', 'list.json', 'rollout.yaml'])(
    '%s is clean once injected',
    (name) => {
      expect(
        findings(injected(fixture(name), { replaceHook: true, spring: true, shortCaches: true })),
      ).toEqual([]);
    },
  );

  test.each([
    ['a classic sidecar', injected(deployment(), { classic: true }), []],
    [
      'hostNetwork',
      injected(deployment({ pod: { hostNetwork: true } }), { listen: '9000', appPort: '80' }),
      [],
    ],
    ['a caller', injected(deployment(), { callerOnly: true, shortCaches: true }), []],
    ["the sidecar's port name", change('port: 18848', 'port: nacos-prestop'), ['named-port']],
    ['another port', change('port: 18848', 'port: 18849'), ['sidecar-not-called']],
    ['another path', change('path: /prestop', 'path: /stop'), ['sidecar-not-called']],
    ['loopback', setting('PRESTOP_LISTEN', '127.0.0.1:18848'), ['sidecar-not-called']],
    ['a token and no header', setting('PRESTOP_TOKEN', 'hunter2'), ['sidecar-not-called']],
    ['a plain init container', change('restartPolicy: Always', ''), ['sidecar-will-not-start']],
    ['a bad value', setting('PRESTOP_QUIET', '5'), ['sidecar-will-not-start']],
    ['an unknown flag', change('- serve', '- serve\n            - --nacso=a'), ['sidecar-will-not-start']],
    ['a user with no password', setting('PRESTOP_USERNAME', 'a'), ['sidecar-will-not-start']],
    ['no room for the hold', setting('PRESTOP_DRAIN_TIME', '60s'), ['sidecar-will-not-start']],
    [
      'hostNetwork with no host and no port',
      change('initContainers:', 'hostNetwork: yes\n      initContainers:'),
      ['never-runs', 'sidecar-will-not-start'],
    ],
    ['a misspelt variable', setting('PRESTOP_DRAINTIME', '9s'), ['sidecar-mismatch']],
    ['another Nacos', change('value: nacos:8848', 'value: other:8848'), ['sidecar-mismatch']],
    [
      'the same Nacos by its long name',
      change('value: nacos:8848', 'value: http://nacos.default.svc:8848'),
      [],
    ],
    ['another namespace', change('value: prod', 'value: test'), ['sidecar-mismatch']],
    ['no credentials', appVariable('NACOS_USERNAME', 'a'), ['sidecar-mismatch']],
    ['processes out of sight', setting('PRESTOP_DRAIN_PROCESS', 'java'), ['sidecar-mismatch']],
    ['a shorter pod', change('Seconds: 80', 'Seconds: 30'), ['grace-mismatch']],
    [
      'a flag that outranks the variable',
      change('- serve', '- serve\n            - --grace-period\n            - 2m'),
      ['grace-mismatch'],
    ],
    [
      "a probe's own grace period",
      change('lifecycle:', 'livenessProbe: {terminationGracePeriodSeconds: 5}\n          lifecycle:'),
      ['grace-mismatch'],
    ],
    ['waits that fill the drain time', change('value: 15s', 'value: 18s'), ['drain-too-short']],
    ['a declaration with the starter', declaring(), []],
    [
      'a longer Ribbon interval',
      declaring({ A_RIBBON_SERVERLISTREFRESHINTERVAL: '5000' }),
      ['own-cache-mismatch'],
    ],
    [
      'a cache of its own',
      declaring({ JAVA_OPTS: '-Dspring.cloud.loadbalancer.cache.ttl=9s' }),
      ['own-cache-mismatch'],
    ],
    ['a declaration on stock caches', injected(declaring(), { shortCaches: false }), ['own-cache-mismatch']],
    [
      'a declaration by an app with no Spring',
      injected(deployment({ env: { NACOS_ADDR: 'a' } }), { ownCache: '1s', hook: 'http' }),
      [],
    ],
    ['no address, and the shared folder', injected(deployment({ env: {} })), []],
    ['a login that the starter passes on', injected(deployment({ env: { NACOS_USERNAME: 'a' } })), []],
    ['a mount elsewhere', declaring().replace('mountPath: /nacos-prestop', 'mountPath: /a'), ['shared-dir']],
    [
      'nothing that fills the folder first',
      injected(deployment(), { classic: true }).replace('- fill', '- other'),
      ['shared-dir'],
    ],
    ['a sidecar that was deleted', declaring().replace(/ {6}initContainers:.*/s, ''), ['shared-dir']],
    ['an MSE agent', marked({ annotations: { msePilotAutoEnable: 'on' } }), ['second-mechanism']],
    ['Istio', marked(istio), ['mesh']],
    ['Istio and the exec hook', injected(deployment({ metadata: istio })), []],
    [
      'Istio with the port excluded, which it rewrites all the same',
      marked({ ...istio, annotations: excluded }),
      ['mesh'],
    ],
    [
      'Istio with no rewriting either',
      marked({ ...istio, annotations: { ...excluded, 'sidecar.istio.io/rewriteAppHTTPProbers': 'false' } }),
      [],
    ],
    ['Istio for the namespace', inNamespace({ 'istio-injection': 'enabled' }), ['mesh']],
    ['ambient mode', inNamespace({ 'istio.io/dataplane-mode': 'ambient' }), ['mesh']],
    [
      "ambient mode's address trusted",
      injected(inNamespace({ 'istio.io/dataplane-mode': 'ambient' }), { trust: '169.254.7.127' }),
      [],
    ],
  ])('%s', (_, text, expected) => {
    expect(rulesOf(text)).toEqual(expected);
    expect(JSON.stringify(findings(text))).not.toContain('hunter2');
  });
});

describe('unreadable input', () => {
  const bomb = Array.from({ length: 30 }, (_, n) => `a${n + 1}: &a${n + 1} [*a${n}, *a${n}, *a${n}]`).join(
    '\n',
  );

  test.each([
    ['a Helm block', 'kind: Pod\n{{- if .Values.a }}\nspec: {}\n{{- end }}\n', /:2: .*render it first/],
    ['a Helm value', deployment().replace('web:1', '{{ .Values.image }}'), /:16: .*render it first/],
    ['a quoted Helm value', deployment().replace('web:1', '"{{ .Values.image }}"'), 'render it first'],
    [
      'a placeholder that is needed',
      deployment({ pod: { terminationGracePeriodSeconds: '${GRACE}' } }),
      'render it first',
    ],
    ['a bare CR among LFs', `# web\r${deployment()}`, 'bare CR'],
    ['a Markdown fence', `\`\`\`yaml\n${deployment()}\`\`\`\n`, ':1: this is a Markdown fence'],
    ['a no-break space', deployment().replace('kind: ', 'kind:\u00a0'), ':2: this line has a no-break'],
    ['a comment in JSON', `// web\n${fixture('list.json')}`, 'no // comments'],
    [
      'a misspelt kind',
      deployment().replace('Deployment', 'deployment'),
      ':2: Kubernetes knows this kind only as Deployment',
    ],
    ['broken YAML', 'a: 1\n\tb: 2\n', 'app.yaml:2: invalid YAML'],
    [
      'a wrong type',
      deployment({ app: { env: 'hunter2' } }),
      /:17: spec.template.spec.containers.0.env has the wrong type/,
    ],
    ['a password that YAML misreads', 'password: |hunter2\n', /invalid YAML(?!.*hunter2)/],
    ['a password taken for an alias', 'password: *hunter2\n', /:1: (?!.*hunter2)/],
    ['plain text', 'chart not found\n', 'not a Kubernetes object'],
    ['an alias bomb', `a0: &a0 x\n${bomb}`, 'aliases expand'],
    ['an alias loop', 'a: &a [*a]', 'no anchor before it'],
    ['deep nesting', `${'['.repeat(500)}${']'.repeat(500)}`, 'levels deep'],
  ])('%s', (_, text, message) => {
    expect(() => findings(text)).toThrow(message);
    expect(() => injected(text)).toThrow(message);
  });
});

test('an input with no object is not a clean audit', () => {
  expect(() => findings('---\n# nothing\n')).toThrow('no Kubernetes object');
});

test('docs/check.md explains every rule', () => {
  const documented = readFileSync(pathTo('../../docs/check.md'), 'utf8').matchAll(/^\| `([a-z-]+)`/gm);
  expect(Array.from(documented, ([, rule]) => rule)).toEqual(RULES);
});
