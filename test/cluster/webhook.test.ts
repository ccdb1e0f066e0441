// The built program, as the image runs it.
import { readFileSync } from 'node:fs';
import { expect, onTestFinished, test, vi } from 'vitest';
import { newPod, reviewOf } from '../../lab/cluster/objects.ts';
import { startWebhook } from '../../lab/cluster/webhook.ts';
import { run } from '../../lab/process.ts';
import { PROGRAM } from '../../lab/sidecar.ts';
import { pathTo } from '../manifest/support.ts';
import { startCluster } from './support.ts';

vi.setConfig({ testTimeout: 60_000 });

const patchIn = ({ body }) => atob(JSON.parse(body).response.patch);

test('it answers over its own certificate, by the version and the ConfigMaps, and refuses what is no review', async () => {
  const { cluster } = await startCluster();
  cluster.minor = '28+';
  cluster.put('configmaps', { metadata: { name: 'env', namespace: 'shop' }, data: { NACOS_ADDR: 'a:8848' } });
  const { child, call, metrics } = await startWebhook(cluster);
  onTestFinished(() => child.signal('SIGKILL'));
  const sent = reviewOf(newPod('web', { app: { env: [], envFrom: [{ configMapRef: { name: 'env' } }] } }));

  expect(await call('{"apiVersion": ')).toMatchObject({ status: 400 });
  expect(await call('[]')).toMatchObject({ status: 400 });
  expect(await call('', { method: 'GET' })).toMatchObject({ status: 405 });
  // Refused before any of it has come.
  expect(await call('', { headers: { 'content-length': 2 ** 30 } })).toMatchObject({ status: 413 });
  const endless = call('x'.repeat(5 * 2 ** 20), { headers: { 'transfer-encoding': 'chunked' } });
  expect(
    await endless.then(
      ({ status }) => status,
      ({ code }) => code,
    ),
  ).toBeOneOf([413, 'EPIPE', 'ECONNRESET']);

  expect(patchIn(await call(sent, { path: '/' }))).not.toContain('NACOS_ADDR');
  expect(cluster.requests, 'a stranger has no ConfigMap read').not.toContain('GET configmaps');
  const patch = patchIn(await call(sent));
  expect(patch).toContain('"configMapKeyRef":{"name":"env","key":"NACOS_ADDR"}');
  expect(patch, 'classic before 1.29').not.toContain('restartPolicy');
  expect(await metrics()).toContain('reviews_total{result="injected"} 2');
});

test('bad defaults stop it at the start, with the fix', async () => {
  const args = [PROGRAM, 'webhook', '--kubeconfig=/dev/null', '--defaults={"drainTime":30}'];
  expect(await run(process.execPath, args)).toMatchObject({
    code: 2,
    output: expect.stringContaining('with a unit'),
  });
});

test('`serve` loads nothing of the cluster code', () => {
  const read = (name: string) => readFileSync(pathTo(`../../dist/${name}`), 'utf8');
  function loadedBy(command: string): string {
    const files = new Set(['main.js', new RegExp(`${command}-\\w+\\.js`).exec(read('main.js'))![0]]);
    for (const file of files) for (const [name] of read(file).matchAll(/chunk-\w+\.js/g)) files.add(name);
    return [...files].map(read).join();
  }
  for (const mark of ['inClusterContext', 'AdmissionReview', 'tsyringe']) {
    expect(loadedBy('webhook').includes(mark), mark).toBe(true);
    expect(loadedBy('serve').includes(mark), mark).toBe(false);
  }
});
