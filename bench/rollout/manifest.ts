import type { V1Container, V1Deployment } from '@kubernetes/client-node';
import { parse, stringify } from 'yaml';
import { labNodeIp } from '../../lab/containers/engines.ts';
import { javaApp } from '../../lab/kubelet/java.ts';
import { injectAsInReadme, probe } from '../../lab/kubelet/manifests.ts';
import { APP_PORT, NACOS_PORT } from '../../lab/kubelet/ports.ts';
import { NO_SHUTDOWN_SLEEP } from '../../lab/rollout.ts';
import { CLOSE_MS, SIDECAR, type Contender } from '../contenders.ts';
import type { Case } from './cases.ts';

/** The workload of one case as one contender would write it, with a disruption budget. */
export async function manifestOf(name: string, given: Case, contender: Contender): Promise<string> {
  const { kind, replicas } = given;
  const properties = { ...given.properties, 'lab.close-ms': `${CLOSE_MS}` };
  const workload: V1Deployment = parse(
    await javaApp('provider', { name, replicas, properties, isControl: true }),
  );
  const { selector, template } = workload.spec!;
  const [app] = template.spec!.containers;
  workload.kind = kind;
  // A StatefulSet cannot replace a pod that is kept after its end.
  delete template.metadata!.finalizers;
  app.readinessProbe = probe('/health', APP_PORT, 3);

  const budget = {
    apiVersion: 'policy/v1',
    kind: 'PodDisruptionBudget',
    metadata: { name },
    spec: { maxUnavailable: 1, selector },
  };
  const toYaml = (): string => [workload, budget].map((object) => stringify(object)).join('---\n');
  if (contender.id === SIDECAR) return injectAsInReadme(toYaml());
  template.spec!.terminationGracePeriodSeconds = contender.graceMs / 1000;
  Object.assign(app, recipeOf(name, contender));
  return toYaml();
}

function recipeOf(service: string, { hook, springWaits }: Contender): Partial<V1Container> {
  const variables = Object.entries(springWaits ? {} : NO_SHUTDOWN_SLEEP).map(([name, value]) => ({
    name,
    value,
  }));
  if (!hook) return { env: variables };
  const url = `http://${labNodeIp()}:${NACOS_PORT}/nacos/v1/ns/instance?serviceName=${service}&port=${APP_PORT}&enabled=false&ip=`;
  // The image has Node and no curl.
  const script = `
    fetch(${JSON.stringify(url)} + process.env.POD_IP, { method: 'PUT' })
      .then(({ ok }) => (ok ? setTimeout(process.exit, ${hook.sleepSeconds * 1000}) : process.exit(1)))`;
  return {
    env: [...variables, { name: 'POD_IP', valueFrom: { fieldRef: { fieldPath: 'status.podIP' } } }],
    lifecycle: { preStop: { exec: { command: ['node', '-e', script] } } },
  };
}
