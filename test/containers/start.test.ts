import { expect, test } from 'vitest';
import { until } from '../../lab/wait.ts';
import { containersOf } from '../../lab/kubelet/namespace.ts';
import { inject, provider, SIDECAR_KINDS } from '../../lab/kubelet/manifests.ts';
import { inNamespace, nacos, RUNS } from './harness/scenario.ts';

test.for(SIDECAR_KINDS)('with either hook, a pod with a %s sidecar starts with no restart', (kind) =>
  inNamespace(async (namespace) => {
    const times = { exec: [] as number[], http: [] as number[] };
    for (let run = 0; run < RUNS; run++) {
      for (const [hook, untilListedMs] of Object.entries(times)) {
        const name = `${hook}-${run}`;
        const service = `${namespace.name}-${name}`;
        await namespace.apply(await inject(provider(service, { name }), kind, '--hook', hook));
        const appliedAt = Date.now();
        await until('the app', async () => (await nacos.view({ service })).length > 0, {
          intervalMs: 50,
          timeoutMs: 240_000,
        });
        untilListedMs.push(Date.now() - appliedAt);

        const [pod] = await namespace.readyPods(name, 1);
        expect(containersOf(pod).filter(({ restartCount }) => restartCount > 0)).toEqual([]);
        await namespace.kubectl(['delete', 'deployment', name, '--wait=false']);
        await namespace.ended(pod);
      }
    }
    process.stdout.write(
      `${kind}, ms from kubectl apply until the app is listed: ${JSON.stringify(times)}\n`,
    );
  }),
);
