// The hook helper against a scripted sidecar. It needs the lab only for the static busybox.
import { once } from 'node:events';
import { copyFile, mkdir, mkdtemp, readdir, readFile, rm, stat, symlink } from 'node:fs/promises';
import { createServer, type RequestListener } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, test, type TestContext } from 'vitest';
import { command, ROOT } from '../../lab/containers/command.ts';
import { TOOLS } from '../../lab/containers/engines.ts';
import { listen } from '../../lab/ports.ts';
import { readSettings } from '../../src/settings/settings.ts';
import { fillSharedDir, noteRelease } from '../../src/shared-dir/fill.ts';

const REPORT = '{"outcome":"clean"}';
/** These leave 4 s until the deadline. */
const SHORT = { PRESTOP_GRACE_PERIOD: '5s', PRESTOP_DRAIN_TIME: '1s', PRESTOP_CALLER_CACHE: '1s' };

async function pod({ onTestFinished }: TestContext, answer: RequestListener, variables = {}) {
  const home = await mkdtemp(join(tmpdir(), 'helper-'));
  const [programs, dir] = [join(home, 'programs'), join(home, 'shared')];
  await mkdir(programs);
  await symlink(join(TOOLS, 'deb/bin/busybox'), join(programs, 'busybox'));
  await copyFile(join(ROOT, 'src/shared-dir/prestop.sh'), join(programs, 'prestop'));
  const server = createServer(answer);
  const port = await listen(server, '127.0.0.1', 0);
  onTestFinished(async () => {
    server.close().closeAllConnections();
    await rm(home, { recursive: true });
  });
  const fill = () => fillSharedDir(dir, readSettings({ listen: `${port}` }, variables), programs);
  fill();

  async function hook(env = {}) {
    const startedAt = performance.now();
    const {
      code = 0,
      stdout,
      stderr,
    } = await command(join(dir, 'busybox'), ['sh', join(dir, 'prestop')], {
      env: { PATH: '/none', KUBERNETES_SERVICE_HOST: '', ...env },
    }).catch((error) => error);
    return { code, stdout, stderr, tookMs: performance.now() - startedAt };
  }
  return { dir, server, port, fill, hook };
}

test.concurrent(
  "it marks the stop first, sends the pod's token, and ignores the app's proxy",
  async (context) => {
    const seen: unknown[] = [];
    const { dir, hook } = await pod(context, async ({ url, headers }, response) => {
      seen.push(url, headers.authorization, await readdir(dir));
      response.end(REPORT);
    });

    expect(await hook({ http_proxy: 'http://127.0.0.1:1' })).toMatchObject({
      code: 0,
      stdout: `${REPORT}\n`,
    });
    const token = await readFile(join(dir, 'token'), 'utf8');
    expect(token).toMatch(/^[\da-f]{48}$/);
    expect(seen).toEqual(['/prestop', `Bearer ${token}`, expect.arrayContaining(['hook'])]);
  },
);

test.concurrent("the user's token is sent as it is", async (context) => {
  const token = '$(a) `b` "c" \\d*';
  const { hook } = await pod(
    context,
    ({ headers }, response) => response.end(REPORT + headers.authorization),
    { PRESTOP_TOKEN: token },
  );
  expect((await hook()).stdout).toBe(`${REPORT}Bearer ${token}\n`);
});

test.concurrent('it takes the answer of a sidecar that has come back', async (context) => {
  const { server, port, hook } = await pod(context, (_, response) => response.end(REPORT));
  server.prependOnceListener('request', async ({ socket }) => {
    socket.destroy();
    await once(server.close(), 'close');
    setTimeout(() => server.listen(port, '127.0.0.1'), 1000);
  });
  expect(await hook()).toMatchObject({ code: 0, stdout: `${REPORT}\n` });
});

test.concurrent(
  'it does not wait for a sidecar that has finished, unless another has started since',
  async (context) => {
    const { dir, server, fill, hook } = await pod(context, () => {}, SHORT);
    server.close();
    noteRelease(dir);
    expect(await hook()).toMatchObject({ code: 0, stderr: '' });
    fill();
    expect((await hook()).stderr).toContain('gave no answer');
  },
);

test.concurrent.for<[string, RequestListener]>([
  ['dies', ({ socket }) => socket.destroy()],
  ['refuses', (_, response) => response.writeHead(403).end()],
  ['is another program', (_, response) => response.end('ok')],
  ['hangs', () => {}],
])('it waits out the hold itself when the sidecar %s', async ([, answer], context) => {
  const { hook } = await pod(context, answer, SHORT);
  const [underCompose, inPod] = await Promise.all([hook(), hook({ KUBERNETES_SERVICE_HOST: 'a' })]);
  expect([underCompose.code, inPod.code]).toEqual([0, 1]);
  expect(inPod.stderr).toContain('gave no answer');
  expect(inPod.tookMs).toBeGreaterThan(3900);
});

test.concurrent.for([
  [{}, 49, 49],
  [{ PRESTOP_GRACE_PERIOD: '5m' }, 49, 270],
  [{ PRESTOP_GRACE_PERIOD: '70s' }, 40, 40],
] as const)('its own hold ends by the deadline: %j', async ([variables, hold, deadline], context) => {
  const { dir } = await pod(context, () => {}, variables);
  expect(await readFile(join(dir, 'sidecar.properties'), 'utf8')).toContain(
    `holdSeconds=${hold}\ndeadlineSeconds=${deadline}\n`,
  );
});

test('any user can read the folder, and a restarted sidecar keeps the token and the programs', async (context) => {
  const umask = process.umask(0o077);
  const { dir, fill } = await pod(context, () => {}).finally(() => process.umask(umask));
  const files = () => Promise.all(['busybox', 'prestop', 'token'].map((name) => stat(join(dir, name))));
  const before = await files();

  fill();

  expect(before.map(({ mode }) => mode & 0o777)).toEqual([0o755, 0o755, 0o644]);
  expect((await files()).map(({ ino }) => ino)).toEqual(before.map(({ ino }) => ino));
});
