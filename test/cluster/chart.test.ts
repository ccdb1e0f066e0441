import { execFileSync } from 'node:child_process';
import { expect, test, vi, type TestContext } from 'vitest';
import metadata from '../../package.json' with { type: 'json' };
import { checkDefaults } from '../../src/cluster/admission/admit.ts';
import { tidy } from '../../src/cluster/admission/annotations.ts';
import { WebhookMetrics } from '../../src/cluster/metrics.ts';
import { Metrics } from '../../src/server/metrics.ts';
import { objectsIn, pathTo } from '../manifest/support.ts';
import { needTool } from '../manifest/tools.ts';

vi.setConfig({ testTimeout: 60_000 });

const CHART = pathTo('../../k8s/chart');

function tool(context: TestContext, name: string) {
  needTool(context, name);
  return (...args: string[]) => execFileSync(name, args, { encoding: 'utf8', stdio: 'pipe' });
}

const render = (context: TestContext, values: object) =>
  tool(context, 'helm')(
    'template',
    'a',
    CHART,
    ...Object.entries(values).map(([key, value]) => `--set-json=${key}=${JSON.stringify(value)}`),
  );

test('the chart renders the same every time, never blocks a pod, and reads no Secret but its own', (context) => {
  const text = render(context, { image: 'a:1' });
  expect(render(context, { image: 'a:1' })).toBe(text);
  const objects = objectsIn(text);
  expect(objects.flatMap(({ webhooks = [] }) => webhooks)).toMatchObject([{ failurePolicy: 'Ignore' }]);
  const onSecrets = objects.flatMap(({ kind, rules = [] }) =>
    rules
      .filter(({ resources }) => /secrets|\*/.test(resources.join()))
      .map((rule) => [kind, rule.verbs, rule.resourceNames]),
  );
  expect(onSecrets).toEqual([
    ['Role', ['create'], undefined],
    ['Role', ['get', 'update'], ['nacos-prestop-tls']],
  ]);
  expect(tool(context, 'helm')('show', 'chart', CHART)).toContain(`appVersion: ${metadata.version}\n`);
});

test("the values become the webhook's defaults, and a missing or mistyped one is named", (context) => {
  const values = {
    image: 'a:1',
    nacos: ['a:8848', 'b:8848'],
    loginSecret: 'login',
    resources: { limits: { cpu: 1 }, requests: { memory: '64Mi' } },
    defaults: { drainTime: '20s', classic: true, group: '$(A)' },
  };
  const { spec } = objectsIn(render(context, values)).find(({ kind }) => kind === 'Deployment');
  const defaults = tidy(
    Object.entries(JSON.parse(spec.template.spec.containers[0].args[1].replace('--defaults=', ''))),
  );
  expect(defaults).toEqual({
    image: 'a:1',
    nacos: 'a:8848,b:8848',
    'login-secret': 'login',
    'cpu-limit': '1',
    'memory-request': '64Mi',
    'drain-time': '20s',
    classic: 'true',
    group: '$$(A)',
  });
  checkDefaults(defaults);
  expect(() => render(context, {})).toThrow('--set image=IMAGE');
  expect(() => render(context, { image: 'a:1', nacoss: 'a' })).toThrow('nacoss');
});

test('the monitors and rules are optional, and the rules name metrics that exist', async (context) => {
  expect(render(context, { image: 'a:1' })).not.toContain('monitoring.coreos.com');
  const monitoring = { monitors: true, alerts: true, labels: { release: 'mine' } };
  const objects = objectsIn(render(context, { image: 'a:1', monitoring })).filter(
    ({ metadata }) => metadata.labels?.release,
  );
  expect(objects.map(({ kind }) => kind)).toEqual(['PodMonitor', 'PodMonitor', 'PrometheusRule']);
  const known =
    (await new WebhookMetrics().render({ unprotected: [] })) + (await new Metrics().all.registry.metrics());
  for (const { expr } of objects[2].spec.groups[0].rules)
    expect(known).toContain(`# TYPE ${/nacos_prestop_\w+/.exec(expr)![0]} `);
});

test('the alerts fire when they should, and only then', (context) => {
  expect(tool(context, 'promtool')('test', 'rules', pathTo('../cluster/alerts.test.yaml'))).toContain(
    'SUCCESS',
  );
});
