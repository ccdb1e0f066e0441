import { describe, expect, test } from 'vitest';
import { stringify } from 'yaml';
import { readinessSettingsOf } from '../../src/manifest/workload/readiness.ts';
import { asWorkload } from '../../src/manifest/workload/workload.ts';
import { allFindings, AVAILABILITY } from './support.ts';

const labels = { app: 'orders' };

function deployment(spec = {}, container = {}) {
  const env = [{ name: 'NACOS_SERVER_ADDR', value: 'nacos:8848' }];
  const containers = [
    { name: 'app', image: 'orders', env, ports: [{ name: 'web', containerPort: 8080 }], ...container },
  ];
  const template = { metadata: { labels }, spec: { containers } };
  return { kind: 'Deployment', metadata: { name: 'orders' }, spec: { template, ...spec } };
}

test.each([
  [{ httpGet: { port: 'web', path: 'health?full=1' } }, { readinessUrl: 'http://pod:8080/health?full=1' }],
  [{ tcpSocket: { port: '20880' }, periodSeconds: 0 }, { readinessUrl: 'tcp://pod:20880' }],
  [
    {
      httpGet: { port: 8443, scheme: 'HTTPS', host: '::1', httpHeaders: [{ name: 'Host', value: 'shop' }] },
      periodSeconds: 5,
      timeoutSeconds: 2,
      failureThreshold: 6,
      successThreshold: 2,
    },
    {
      readinessUrl: 'https://[::1]:8443/',
      readinessHeaders: '{"host":"shop"}',
      readinessPeriod: '5s',
      readinessTimeout: '2s',
      readinessFailures: '6',
      readinessSuccesses: '2',
    },
  ],
  [{ exec: { command: ['true'] } }, {}],
  [{ grpc: { port: 9090 } }, {}],
  [{ httpGet: { port: 'missing' } }, {}],
])('the sidecar is told of the readiness probe %j', (readinessProbe, settings) => {
  const value = deployment({}, { readinessProbe });
  const [container] = asWorkload({ value, kind: 'Deployment' }).pod.spec.containers;
  expect(readinessSettingsOf(container)).toEqual(settings);
});

describe('check finds what can leave a service with no instance', () => {
  const budget = (selector, namespace?) => ({
    kind: 'PodDisruptionBudget',
    metadata: { name: 'b', namespace },
    spec: { selector },
  });
  const ours = budget({ matchLabels: labels });
  const scaler = {
    kind: 'HorizontalPodAutoscaler',
    spec: { minReplicas: 2, scaleTargetRef: { kind: 'Deployment', name: 'orders' } },
  };
  const rolling = (maxUnavailable) => ({ replicas: 2, strategy: { rollingUpdate: { maxUnavailable } } });

  test.each([
    [{ replicas: 2 }, [ours], []],
    [{ replicas: 2 }, [budget({})], []],
    [
      { replicas: 2 },
      [budget({ matchExpressions: [{ key: 'app', operator: 'In', values: ['orders'] }] })],
      [],
    ],
    [{ replicas: 2 }, [budget({ matchLabels: { app: 'stock' } })], ['no-disruption-budget']],
    [{ replicas: 2 }, [], ['no-disruption-budget']],
    [{}, [], ['one-replica']],
    [{}, [scaler, ours], []],
    [{ replicas: 2, strategy: { type: 'Recreate' } }, [ours], ['stops-all-at-once']],
    [rolling('100%'), [ours], ['stops-all-at-once']],
    [rolling(2), [ours], ['stops-all-at-once']],
    [rolling('75%'), [ours], []],
  ])('%j beside %j', (spec, others, rules) => {
    const text = [deployment(spec), ...others].map((each) => stringify(each)).join('---\n');
    const found = allFindings(text).map(({ rule }) => rule);
    expect(found.filter((rule) => AVAILABILITY.includes(rule))).toEqual(rules);
  });
});
