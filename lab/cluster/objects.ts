// Kubernetes objects as the API server holds them, for the simulated one.
import { randomUUID } from 'node:crypto';
import { admit } from '../../src/cluster/admission/admit.ts';

export const WEBHOOK_HOST = 'nacos-prestop.system.svc';

export const configuration = () => ({
  metadata: { name: '0-nacos-prestop' },
  webhooks: [{ clientConfig: { service: { name: 'nacos-prestop', namespace: 'system' } } }],
});

export const namespace = (name: string, isLabelled = true) => ({
  metadata: { name, uid: name, labels: isLabelled ? { 'nacos-prestop': 'enabled' } : {} },
});

export const NACOS_ENV = [{ name: 'SPRING_CLOUD_NACOS_SERVERADDR', value: 'nacos:8848' }];

/** A new pod of the Deployment. `app`, `spec` and `metadata` are laid over its parts. */
export function newPod(deployment: string, { app = {}, spec = {}, metadata = {}, labels = {} } = {}) {
  const owner = {
    apiVersion: 'apps/v1',
    kind: 'ReplicaSet',
    name: `${deployment}-5d9f`,
    uid: deployment,
    controller: true,
  };
  return {
    metadata: {
      generateName: `${owner.name}-`,
      namespace: 'shop',
      labels: { app: deployment, 'pod-template-hash': '5d9f', ...labels },
      ownerReferences: [owner],
      ...metadata,
    },
    spec: {
      restartPolicy: 'Always',
      terminationGracePeriodSeconds: 30,
      containers: [{ name: 'app', image: `${deployment}:1`, env: NACOS_ENV, ...app }],
      ...spec,
    },
  };
}

export function withSidecar(pod, defaults = {}) {
  return admit(pod, defaults).pod;
}

export function running(pod, ip: string, nodeName = 'node-1') {
  const uid = randomUUID();
  const statuses = (containers = []) =>
    containers.map(({ name }) => ({ name, state: { running: { startedAt: new Date().toISOString() } } }));
  return {
    metadata: { name: `${pod.metadata.generateName}${uid.slice(0, 8)}`, uid, ...pod.metadata },
    spec: { ...pod.spec, nodeName },
    status: {
      phase: 'Running',
      podIP: ip,
      podIPs: [{ ip }],
      conditions: [{ type: 'Ready', status: 'True' }],
      initContainerStatuses: statuses(pod.spec.initContainers),
      containerStatuses: statuses(pod.spec.containers),
    },
  };
}

export function reviewOf(object: unknown) {
  const request = { uid: 'review-1', kind: { kind: 'Pod' }, operation: 'CREATE', namespace: 'shop', object };
  return JSON.stringify({ apiVersion: 'admission.k8s.io/v1', kind: 'AdmissionReview', request });
}

/** A healthy sidecar's answer to /plan. */
export function plan(changes = {}) {
  return {
    version: '0.1.0',
    state: 'serving',
    admitted: true,
    outcome: 'clean',
    heldMs: 2000,
    fits: true,
    registrationCount: 1,
    registrations: [{ enabled: true }],
    callers: [],
    warnings: [],
    nacos: { access: 'ok' },
    ...changes,
  };
}

export const slowCaller = (address: string) => ({
  address,
  agent: 'Nacos-Java-Client:v2.4.3',
  holdMs: 36_000,
  reason: 'Spring Cloud LoadBalancer keeps an instance for 35s',
  advice: 'give it the starter',
});
