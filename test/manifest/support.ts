import { readFileSync } from 'node:fs';
import { parseAllDocuments, stringify } from 'yaml';
import { optionsFrom, type InjectFlags } from '../../src/manifest/flags.ts';
import { check } from '../../src/manifest/check/check.ts';
import { inject } from '../../src/manifest/inject.ts';
import { decodeSource } from '../../src/manifest/yaml/source.ts';

export const pathTo = (relative: string) => new URL(relative, import.meta.url).pathname;
export const fixture = (name: string) => readFileSync(pathTo(`fixtures/${name}`), 'utf8');

const sourcesOf = (text: string) => [decodeSource('app.yaml', Buffer.from(text))];

export function runInject(text: string, flags: InjectFlags = {}) {
  const { outputs, notes } = inject(sourcesOf(text), optionsFrom(flags));
  return { text: outputs[0].text, notes: notes.join('\n') };
}

export const injected = (text: string, flags?: InjectFlags) => runInject(text, flags).text;
export const removed = (text: string) => injected(text, { remove: true });
export const allFindings = (text: string) => check(sourcesOf(text)).findings;
/** These rules are about the workload around a pod. readiness.test.ts has their cases. */
export const AVAILABILITY = ['one-replica', 'no-disruption-budget', 'stops-all-at-once'];
export const findings = (text: string) =>
  allFindings(text).filter(({ rule }) => !AVAILABILITY.includes(rule));
export const rulesOf = (text: string) => findings(text).map(({ rule }) => rule);

export const variables = (values: object) =>
  Object.entries(values).map(([name, value]) =>
    typeof value === 'string' ? { name, value } : { name, valueFrom: value },
  );

export const NACOS = { SPRING_CLOUD_NACOS_SERVERADDR: 'nacos:8848' };

/** A Deployment's YAML. `env` maps names to values, or to what goes in valueFrom. */
export function deployment({ name = 'web', env = NACOS as object, app = {}, pod = {}, metadata = {} } = {}) {
  const container = { name: 'app', image: 'web:1', env: variables(env), ...app };
  const template = {
    metadata: { labels: { app: name }, ...metadata },
    spec: { containers: [container], ...pod },
  };
  const spec = { selector: { matchLabels: { app: name } }, template };
  return stringify({ apiVersion: 'apps/v1', kind: 'Deployment', metadata: { name }, spec });
}

export const configMap = (name: string, data: object) =>
  `${stringify({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name }, data })}---\n`;

export const shellHook = (script: string) => ({
  lifecycle: { preStop: { exec: { command: ['sh', '-c', script] } } },
});

/** Read by the library alone, so that no test relies on the product's own reader. */
export const objectsIn = (text: string) =>
  parseAllDocuments(text, { version: '1.1', logLevel: 'silent' })
    .map((document) => {
      if (document.errors[0]) throw document.errors[0];
      return document.toJS();
    })
    .filter(Boolean)
    .flatMap((object) => object.items ?? object);

export const envOf = (container) =>
  Object.fromEntries((container.env ?? []).map(({ name, value, valueFrom }) => [name, value ?? valueFrom]));

/** The parts of the named workload, or of the last one. */
export function podOf(text: string, name?: string) {
  const hasPods = ({ spec }) => spec?.template ?? spec?.containers;
  const object = objectsIn(text).findLast((each) => hasPods(each) && (!name || each.metadata.name === name));
  const { spec } = object.spec.template ?? object;
  const isSidecar = (container) => container.name === 'nacos-prestop';
  const sidecar = [...(spec.initContainers ?? []), ...spec.containers].find(isSidecar);
  const app = spec.containers.findLast((container) => !isSidecar(container));
  return { spec, app, sidecar, settings: sidecar && envOf(sidecar) };
}

export const settingsOf = (text: string, flags = {}) => podOf(injected(text, flags)).settings;
export const secret = (key: string) => ({ secretKeyRef: { name: 'login', key } });
export const withEnv = (env: object) => deployment({ env: { ...NACOS, ...env } });
