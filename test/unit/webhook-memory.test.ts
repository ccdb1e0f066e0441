import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { expect, test } from 'vitest';
import { newPod } from '../../lab/cluster/objects.ts';
import { admit } from '../../src/cluster/admission/admit.ts';
import { Surroundings } from '../../src/manifest/workload/surroundings.ts';

const FILE_BYTES = 256 * 1024;
const RELEASES = 100;

setFlagsFromString('--expose-gc');
const collect = runInNewContext('gc');

function heapInUse(): number {
  collect();
  return process.memoryUsage().heapUsed;
}

function admitRelease(release: number) {
  const pod = newPod('web', {
    app: { volumeMounts: [{ name: 'config', mountPath: '/config' }] },
    spec: { volumes: [{ name: 'config', configMap: { name: 'web' } }] },
  });
  const data = { 'application.yaml': `release: ${release}\n# ${'x'.repeat(FILE_BYTES)}\n` };
  return admit(
    pod,
    {},
    new Surroundings([{ kind: 'ConfigMap', name: 'web', namespace: 'shop', value: { data } }]),
  );
}

test("the webhook does not keep the apps' configuration files", () => {
  expect(admitRelease(0).result).toBe('injected');
  const before = heapInUse();

  for (let release = 1; release <= RELEASES; release++) admitRelease(release);

  expect(heapInUse() - before).toBeLessThan((RELEASES * FILE_BYTES) / 4);
});
