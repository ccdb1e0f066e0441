import { expect, test } from 'vitest';
import { docker, IMAGES } from '../../lab/containers/engines.ts';
import { provider } from '../../lab/kubelet/manifests.ts';

const RUN = ['run', '--rm', '--network=none', '--read-only', '--cap-drop=ALL'];

test('the image has Node 26 and `ss`, and no npm, no packages and no root', async () => {
  const script =
    'node --version; id -u; stdbuf -oL ss -V; command -v npm npx; find /opt /usr/local -name node_modules';
  const { stdout } = await docker([...RUN, '--entrypoint=sh', IMAGES.SIDECAR_IMAGE, '-c', script]);
  expect(stdout).toMatch(/^v26\.[\d.]+\n1000\nss utility.*\n$/);
});

test('with no arguments the image runs `serve`, which names the setting that it lacks', async () => {
  await expect(docker([...RUN, IMAGES.SIDECAR_IMAGE])).rejects.toMatchObject({
    stderr: expect.stringContaining('is required'),
  });
});

test('the image can also run `inject`', async () => {
  const input = provider('orders');
  const { stdout } = await docker([...RUN, '--interactive', IMAGES.SIDECAR_IMAGE, 'inject', '-'], { input });
  expect(stdout).toContain('/prestop');
});
