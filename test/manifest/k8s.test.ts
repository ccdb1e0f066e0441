import { execFileSync } from 'node:child_process';
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { expect, test, type TestContext } from 'vitest';
import { stringify } from 'yaml';
import { PROGRAM } from '../../lab/sidecar.ts';
import { deployment, findings, injected, objectsIn, pathTo, podOf } from './support.ts';
import { needTool } from './tools.ts';

const k8s = (name: string) => pathTo(`../../k8s/${name}`);
const read = (name: string) => readFileSync(k8s(name), 'utf8');

test.each([
  ['native', {}],
  ['classic', { classic: true }],
])('examples/%s.yaml is what inject makes of app.yaml (vitest -u updates it)', async (name, flags) => {
  const text = injected(read('examples/app.yaml'), flags);
  await expect(text).toMatchFileSnapshot(k8s(`examples/${name}.yaml`));
  expect(findings(text)).toEqual([]);
});

test("the PodMonitor and the NetworkPolicy name the sidecar's port", () => {
  const [{ name, containerPort }] = podOf(read('examples/native.yaml')).sidecar.ports;
  expect(objectsIn(read('pod-monitor.yaml'))[0].spec.podMetricsEndpoints[0].port).toBe(name);
  expect(objectsIn(read('network-policy.yaml'))[0].spec.ingress[0].ports).toContainEqual({
    port: containerPort,
  });
});

/** A scratch directory that holds these files, and a way to run the tool in it. */
function workspace({ skip, onTestFinished }: TestContext, tool: string, files: Record<string, string>) {
  needTool({ skip }, tool);
  const cwd = mkdtempSync(join(tmpdir(), `${tool}-`));
  onTestFinished(() => rmSync(cwd, { recursive: true }));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(cwd, name)), { recursive: true });
    writeFileSync(join(cwd, name), content, { mode: 0o755 });
  }
  const env = { PATH: `${cwd}/bin:${process.env.PATH}`, HOME: cwd };
  return {
    cwd,
    run: (...args: string[]) => execFileSync(tool, args, { cwd, env, encoding: 'utf8', stdio: 'pipe' }),
  };
}

const CHART = {
  'chart/Chart.yaml': 'apiVersion: v2\nname: web\nversion: 1.0.0\n',
  'chart/templates/_nacos-prestop.tpl': read('helm/_nacos-prestop.tpl'),
  'chart/templates/web.yaml': `${deployment()}          lifecycle:
            {{- include "nacos-prestop.hook" . | nindent 12 }}
      {{- if not (.Values.nacosPrestop).classic }}
      initContainers:
      {{- end }}
        {{- include "nacos-prestop.container" . | nindent 8 }}
      {{- include "nacos-prestop.gracePeriod" . | nindent 6 }}
`,
};

test.for([
  [{}, {}],
  [
    {
      classic: true,
      gracePeriodSeconds: 120,
      port: 9000,
      probes: ['80/a@5s', 'exec@1s'],
      env: [{ name: 'PRESTOP_LOG_LEVEL', value: 'debug' }],
    },
    { classic: true, gracePeriod: '120s', listen: '9000', logLevel: 'debug', probes: '80/a@5s,exec@1s' },
  ],
])('the Helm template matches inject --hook http: %j', ([values, flags], context) => {
  const nacosPrestop = { enabled: true, image: 'a:1', nacos: 'nacos:8848', probes: 'none', ...values };
  const { run } = workspace(context, 'helm', { ...CHART, 'chart/values.yaml': stringify({ nacosPrestop }) });
  expect(podOf(run('template', 'chart')).spec).toEqual(
    podOf(injected(deployment(), { image: 'a:1', hook: 'http', ...flags })).spec,
  );
});

test("the Helm template's hook for hostNetwork matches inject", (context) => {
  const nacosPrestop = { enabled: true, image: 'a:1', nacos: 'nacos:8848', hostNetwork: true, port: 9000 };
  const { run } = workspace(context, 'helm', { ...CHART, 'chart/values.yaml': stringify({ nacosPrestop }) });
  const expected = injected(deployment({ pod: { hostNetwork: true } }), {
    listen: '9000',
    appPort: '80',
    hook: 'http',
  });
  expect(podOf(run('template', 'chart')).app).toEqual(podOf(expected).app);
});

test('with the Helm template off, inject serves as the post-renderer', (context) => {
  const launcher = `#!/bin/sh\nexec "${process.execPath}" "${PROGRAM}" "$@"\n`;
  const { run } = workspace(context, 'helm', { ...CHART, 'bin/nacos-prestop': launcher });
  if (!run('version', '--short').startsWith('v3')) run('plugin', 'install', k8s('helm/post-renderer'));
  const args = ['--post-renderer-args=inject', '--post-renderer-args=--image=a:1'];
  const rendered = run('template', 'chart', '--post-renderer', 'nacos-prestop', ...args);
  expect(podOf(rendered).spec).toEqual(podOf(injected(deployment(), { image: 'a:1' })).spec);
});

test('the Kustomize component matches inject, on labelled workloads only', (context) => {
  const env = { NACOS_ADDR: { configMapKeyRef: { name: 'nacos-prestop', key: 'nacos' } } };
  const app = { lifecycle: { postStart: { exec: { command: ['true'] } } } };
  const kinds = ['Deployment', 'StatefulSet', 'DaemonSet'];
  const labelled = (kind: string) =>
    deployment({ name: kind.toLowerCase(), env, app })
      .replace('Deployment', kind)
      .replace('metadata:', 'metadata:\n  labels: {nacos-prestop: enabled}');
  const workloads = [...kinds.map(labelled), deployment({ name: 'other', env: {} })].join('---\n');
  const { cwd, run } = workspace(context, 'kustomize', {
    'workloads.yaml': workloads,
    'kustomization.yaml': stringify({ resources: ['workloads.yaml'], components: ['nacos-prestop'] }),
  });
  cpSync(k8s('kustomize'), join(cwd, 'nacos-prestop'), { recursive: true });
  const specs = (text: string) =>
    Object.fromEntries(objectsIn(text).map(({ metadata, spec }) => [metadata.name, spec]));
  const fromAnnotation = `valueFrom: {fieldRef: {fieldPath: "metadata.annotations['nacos-prestop/probes']"}}`;
  expect(specs(run('build'))).toEqual(
    specs(injected(workloads, { hook: 'http' }).replaceAll('value: none', fromAnnotation)),
  );
});
