import { expect, test } from 'vitest';
import { readSettings } from '../../src/settings/settings.ts';
import { deployment, injected, NACOS, podOf, removed, rulesOf, runInject, secret } from './support.ts';

const field = (fieldPath: string) => ({ fieldRef: { fieldPath } });
const IP = 'SPRING_CLOUD_NACOS_DISCOVERY_IP';
const PORT = 'SPRING_CLOUD_NACOS_DISCOVERY_PORT';
const FIELDS = { POD: field('metadata.name'), NS: field('metadata.namespace'), NODE: field('status.hostIP') };
const published = { ports: [{ containerPort: 8080, hostPort: 18080 }] };
const appWith = (env: object, app = {}, pod = {}) =>
  deployment({ env: { ...NACOS, ...FIELDS, ...env }, app, pod });

/** What the sidecar reads once the kubelet has expanded its variables, in their order. */
function addressesOf(text: string, hostIp = '10.0.0.1') {
  const fields = { 'metadata.name': 'web-0', 'metadata.namespace': 'shop', 'status.hostIP': hostIp };
  const env = {};
  for (const { name, value, valueFrom } of podOf(injected(text)).sidecar.env) {
    env[name] =
      value?.replace(/\$\((\w+)\)/g, (whole, other) => env[other] ?? whole) ??
      fields[valueFrom.fieldRef.fieldPath];
  }
  return readSettings({}, env).registersAs;
}

test.each([
  ['a variable', appWith({ [IP]: '$(POD).web.$(NS).svc' }), [{ host: 'web-0.web.shop.svc' }]],
  [
    "Spring's placeholder",
    appWith({ [IP]: '${HOSTNAME}.web', [PORT]: '80' }),
    [{ host: 'web-0.web', port: 80 }],
  ],
  [
    'an argument',
    appWith({}, { args: ['--spring.cloud.nacos.discovery.ip=$(POD).web'] }),
    [{ host: 'web-0.web' }],
  ],
  [
    'a script',
    appWith({}, { command: ['sh', '-c', 'exec java -DDUBBO_IP_TO_REGISTRY=$HOSTNAME.web -jar a.jar'] }),
    [{ host: 'web-0.web' }],
  ],
  [
    'JVM options',
    appWith(
      { JAVA_OPTS: '-Dspring.cloud.nacos.discovery.ip=${NODE} -Dspring.cloud.nacos.discovery.port=18080' },
      published,
    ),
    [{ host: '10.0.0.1', port: 18080 }],
  ],
  [
    'Spring and Dubbo together',
    appWith(
      { [IP]: '$(POD).web', DUBBO_IP_TO_REGISTRY: FIELDS.NODE, DUBBO_PORT_TO_REGISTRY: '18080' },
      published,
    ),
    [{ host: 'web-0.web' }, { host: '10.0.0.1', port: 18080 }],
  ],
  [
    'a hostPort that is the same as the port',
    appWith({ [IP]: FIELDS.NODE }, { ports: [{ containerPort: 80, hostPort: 80 }] }),
    [{ host: '10.0.0.1', port: 80 }],
  ],
  ["the pod's own address", appWith({ [IP]: field('status.podIP') }), undefined],
])('--registers-as follows from %s', (_, text, expected) => {
  expect(addressesOf(text)).toEqual(expected);
  const once = injected(text);
  expect([rulesOf(once), injected(once), removed(once)]).toEqual([[], once, text]);
});

test("the node's address may be IPv6", () => {
  const text = appWith({ [IP]: FIELDS.NODE, [PORT]: '18080' }, published);
  expect(addressesOf(text, 'fd00::1')).toEqual([{ host: 'fd00::1', port: 18080 }]);
});

test.each([
  ["a Service's name", appWith({ [IP]: 'web.$(NS).svc' })],
  ['a fixed address', appWith({ [IP]: '10.0.0.9', [PORT]: '18080' }, published)],
  ['a NodePort', appWith({ [IP]: FIELDS.NODE, [PORT]: '30080' }, published)],
  ['a fixed host name', appWith({ [IP]: '${HOSTNAME}.web' }, {}, { hostname: 'web' })],
])('%s is shared by the replicas, and never passed on', (_, original) => {
  const { text, notes } = runInject(original);
  expect(podOf(text).settings).not.toHaveProperty('PRESTOP_REGISTERS_AS');
  expect(podOf(text).settings.PRESTOP_CALLER_ONLY).toBe('true');
  expect(notes).toMatch(new RegExp(`${IP} gives .* never withdrawn`));
  expect(rulesOf(text)).toEqual(['shared-address']);
});

test("Dubbo's own address is still protected beside a shared one of Spring's", () => {
  const { app } = podOf(injected(appWith({ [IP]: 'web', DUBBO_PROTOCOL_PORT: '20880' })));
  expect(app.lifecycle.preStop).toBeDefined();
});

test.each([secret('ip'), '$(MISSING).web', `$(${IP})`])(
  'an address out of sight gets a note: %j',
  (value) => {
    const { text, notes } = runInject(appWith({ [IP]: value }));
    expect(podOf(text).settings).not.toHaveProperty('PRESTOP_REGISTERS_AS');
    expect(notes).toContain('add PRESTOP_REGISTERS_AS');
  },
);

test('one address for all pods is refused as a flag, and found by check', () => {
  expect(() => injected(deployment(), { registersAs: 'web' })).toThrow('would disable the others');
  const text = injected(appWith({ [IP]: '$(POD).web' }));
  expect(rulesOf(text.replace('$(NACOS_PRESTOP_POD_NAME).web', 'web'))).toEqual(['shared-address']);
});

test('check notices a name that the sidecar was not told', () => {
  const text = injected(appWith({ LATER: '$(POD).web' })).replace('LATER', IP);
  expect(rulesOf(text)).toEqual(['registered-elsewhere']);
});
