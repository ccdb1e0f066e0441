import { readdirSync } from 'node:fs';
import jsonPatch from 'fast-json-patch';
import { describe, expect, test } from 'vitest';
import { NACOS_ENV, newPod, reviewOf, withSidecar } from '../../lab/cluster/objects.ts';
import { admit, checkDefaults } from '../../src/cluster/admission/admit.ts';
import { review } from '../../src/cluster/admission/review.ts';
import { Surroundings } from '../../src/manifest/workload/surroundings.ts';
import { envOf, fixture, injected, objectsIn, pathTo, shellHook } from '../manifest/support.ts';
import { silent } from './support.ts';

/** The pod as the API server has it after the review, and the answer. */
async function reviewed(pod, defaults = {}, surroundings?: Surroundings) {
  const reviewer = { defaults, surroundingsOf: async () => surroundings, count() {}, log: silent };
  const { response } = await review(reviewOf(pod), reviewer);
  expect(response).toMatchObject({ uid: 'review-1', allowed: true });
  const patch = JSON.parse(Buffer.from(response.patch ?? 'W10=', 'base64').toString());
  return { pod: jsonPatch.applyPatch(structuredClone(pod), patch, true).newDocument, ...response };
}

const annotated = (annotations: object, app = {}) =>
  newPod('web', {
    app,
    metadata: {
      annotations: Object.fromEntries(
        Object.entries(annotations).map(([key, value]) => [`nacos-prestop/${key}`, value]),
      ),
    },
  });
const sidecarOf = (pod) => pod.spec.initContainers.at(-1);

describe.each([false, true])('with classic %s', (classic) => {
  const names = readdirSync(pathTo('fixtures')).filter((name) => name.includes('.'));

  test.each(names)('the webhook and inject --spring give the same pods for %s', async (name) => {
    const text = fixture(name).replace('{{IMAGE}}', 'app:1');
    const before = objectsIn(text);
    const after = objectsIn(injected(text, { spring: true, replaceHook: true, image: 'a:1', classic }));
    const configMaps = before.filter(({ kind }) => kind === 'ConfigMap');
    const surroundings = new Surroundings(
      configMaps.map((value) => ({ kind: 'ConfigMap', name: value.metadata.name, namespace: 'shop', value })),
    );
    let compared = 0;
    for (const [index, object] of before.entries()) {
      if (!after[index].metadata.annotations?.['nacos-prestop/injected']) continue;
      const { metadata, spec } = object.spec.template ?? object;
      const ownerReferences = object.spec.template && [{ kind: object.kind, name: 'a', controller: true }];
      const sent = JSON.parse(JSON.stringify({ metadata: { ...metadata, ownerReferences }, spec }));
      const defaults = { image: 'a:1', 'replace-hook': 'true', classic: `${classic}` };
      const { pod } = await reviewed(sent, defaults, surroundings);
      expect(pod.spec).toEqual((after[index].spec.template ?? after[index]).spec);
      compared++;
    }
    expect(compared).toBeGreaterThan(0);
  });
});

test.each([
  ['an app with no sign of Nacos', newPod('web', { app: { env: [] } }), 'injected'],
  ['a database', newPod('mysql', { app: { env: [] } }), 'not-needed'],
  ['a Nacos server', newPod('nacos-server'), 'not-needed'],
  ['a database that asks for it', annotated({ inject: 'true' }, { image: 'redis:7', env: [] }), 'injected'],
  ["a Job's pod", newPod('web', { spec: { restartPolicy: 'Never' } }), 'not-needed'],
  ['a Windows pod', newPod('web', { spec: { os: { name: 'windows' } } }), 'not-needed'],
  ['a pod with the label', newPod('web', { labels: { 'nacos-prestop': 'disabled' } }), 'opted-out'],
  ['a pod with the annotation', annotated({ inject: ' False ' }), 'opted-out'],
  ['a pod with the sidecar', withSidecar(newPod('web')), 'present'],
])('%s', async (_, sent, result) => {
  expect(admit(sent, {}).result).toBe(result);
  expect((await reviewed(sent)).patch !== undefined).toBe(result === 'injected');
});

test.each([
  ['sleep 30', true],
  ['echo bye > /proc/1/fd/1 && sleep 5', true],
  ['curl -X PUT "http://nacos:8848/nacos/v1/ns/instance?ip=$(hostname -i)&enabled=false"; sleep 40', true],
  ['curl -X POST localhost:8080/actuator/service-registry?status=DOWN >/dev/null 2>&1; sleep 40', true],
  ['wget -qO- http://127.0.0.1:22222/offline', true],
  ['wget http://127.0.0.1:54199/offline 2>/tmp/null;sleep 30;exit 0', true],
  ['[ -f /app/site.env ] && . /app/site.env; sleep 9 >>/var/log/hook.log', true],
  ['. /app/stop.sh', false],
  ['if /app/stop.sh; then sleep 5; fi', false],
  ['/app/stop.sh', false],
  ['sleep 5; cp -r /logs /archive', false],
  ['sleep 5; kill 7', false],
  ['echo 1 > /tmp/draining; sleep 5', false],
  ['curl http://hooks/notify; sleep 5', false],
  ['curl http://127.0.0.1:22222/offline http://hooks/notify', false],
])('the hook `%s` is replaced: %s', async (script, isReplaced) => {
  const { pod, warnings } = await reviewed(newPod('web', { app: shellHook(script) }));
  const { command } = pod.spec.containers[0].lifecycle.preStop.exec;
  expect(command).toEqual(isReplaced ? ['/nacos-prestop/prestop'] : ['sh', '-c', script]);
  expect(warnings).toEqual(isReplaced ? [] : [expect.stringContaining('nacos-prestop/replace-hook: "true"')]);
});

test("Kubernetes' own sleep is replaced, and any hook with leave", () => {
  expect(
    admit(newPod('web', { app: { lifecycle: { preStop: { sleep: { seconds: 9 } } } } }), {}).result,
  ).toBe('injected');
  expect(admit(annotated({ 'replace-hook': 'yes' }, shellHook('/stop.sh')), {}).result).toBe('injected');
});

test.each([
  [{ 'drain-time': '30' }, 'nacos-prestop/drain-time "30" is not a duration'],
  [{ 'drain-tme': '30s' }, 'nacos-prestop/drain-tme is not known'],
  [{ inject: 'perhaps' }, 'write true or false'],
  [{ password: 'hunter2' }, 'nacos-prestop/from-secret password=SECRET/KEY'],
  [{ container: 'nope' }, 'annotate the pod with nacos-prestop/container'],
  [{ 'memory-limit': '128m' }, 'write 64Mi or more'],
  [{ 'memory-request': '1Gi' }, 'raise nacos-prestop/memory-limit'],
  [{ 'cpu-limit': 'lots' }, 'is not a quantity'],
  [{ 'login-secret': 'Not A Name' }, "is not a Secret's name"],
  [{ 'registers-as': '10.0.0.1' }, 'would give all its pods one address'],
])('a pod with %j is left as it is, with the fix', async (annotations, fix) => {
  const { patch, warnings } = await reviewed(annotated(annotations));
  expect(patch).toBeUndefined();
  expect(warnings).toEqual([expect.stringContaining(fix)]);
  expect(warnings[0]).not.toContain('hunter2');
});

test('annotations outrank the app, which outranks the defaults', () => {
  const defaults = { nacos: 'default:8848', 'login-secret': 'login', 'drain-time': '20s', 'cpu-limit': '1' };
  const settings = (pod) => envOf(sidecarOf(withSidecar(pod, defaults)));

  expect(settings(annotated({}, { env: [] }))).toMatchObject({
    PRESTOP_NACOS: 'default:8848',
    PRESTOP_DRAIN_TIME: '20s',
    PRESTOP_PASSWORD: { secretKeyRef: { name: 'login', key: 'password', optional: true } },
  });
  const login = [
    { name: 'NACOS_USERNAME', value: 'app' },
    { name: 'NACOS_PASSWORD', value: 'own' },
  ];
  expect(settings(annotated({}, { env: [...NACOS_ENV, ...login] }))).toMatchObject({
    PRESTOP_NACOS: 'nacos:8848',
    PRESTOP_PASSWORD: 'own',
  });
  const pod = annotated({
    nacos: 'own:8848',
    drainTime: '50s',
    'memory-limit': '256Mi',
    'image-pull-secret': 'pull',
  });
  expect(settings(pod)).toMatchObject({ PRESTOP_NACOS: 'own:8848', PRESTOP_DRAIN_TIME: '50s' });
  expect(sidecarOf(withSidecar(pod, defaults)).resources.limits).toEqual({ cpu: '1', memory: '256Mi' });
  expect(withSidecar(pod).spec.imagePullSecrets).toEqual([{ name: 'pull' }]);
});

test('defaults that would refuse every pod are refused at the start', () => {
  expect(() => checkDefaults({ 'grace-period': '5s', 'drain-time': '1m' })).toThrow('grace-period');
  expect(() => checkDefaults({ image: 'a:1', 'login-secret': 'login' })).not.toThrow();
});

test("another injector's container is not taken for the app, and a stripped restartPolicy is put back", async () => {
  const containers = ['istio-proxy', 'app'].map((name) => ({ name, image: name }));
  const { pod } = await reviewed(newPod('web', { spec: { containers } }));
  expect(pod.spec.containers.map(({ lifecycle }) => lifecycle !== undefined)).toEqual([false, true]);

  const stripped = structuredClone(pod);
  delete sidecarOf(stripped).restartPolicy;
  expect((await reviewed(stripped)).pod).toEqual(pod);
});

test.each([{}, { spec: 7 }, { spec: { containers: [7] } }, { metadata: { ownerReferences: 7 } }])(
  'the unreadable pod %j is let through unchanged',
  async (sent) => {
    const { patch, warnings } = await reviewed(sent);
    expect({ patch, warnings }).toEqual({ warnings: [expect.stringContaining('no sidecar was added')] });
  },
);
