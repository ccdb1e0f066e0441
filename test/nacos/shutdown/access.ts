import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { describe } from 'vitest';
import { unique } from '../../../lab/unique.ts';
import { loopbackAlias } from '../../../lab/loopback.ts';
import { run } from '../../../lab/process.ts';
import { isLogin, isWrite } from '../../../lab/proxy.ts';
import { runCommand } from '../../../lab/sidecar.ts';
import { until } from '../../../lab/wait.ts';
import { nacos } from '../server.ts';
import { expectInService, metricsOf } from '../../../lab/scene/checks.ts';
import { noPermission } from './bad-answers.ts';
import { test } from './fixtures.ts';

const GUARDED_ROUTES = ['/prestop', '/plan', '/startup'];

async function selfSigned(folder: string) {
  const [keyFile, certFile] = [join(folder, 'key.pem'), join(folder, 'cert.pem')];
  const options = '-x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 1 -subj /CN=nacos';
  const files = ['-keyout', keyFile, '-out', certFile];
  const { code, output } = await run('openssl', [
    'req',
    ...options.split(' '),
    '-addext',
    'subjectAltName=IP:127.0.0.1',
    ...files,
  ]);
  if (code !== 0) throw new Error(`openssl made no certificate: ${output}`);
  return { certFile, key: await readFile(keyFile), cert: await readFile(certFile) };
}

describe.concurrent('Nacos behind TLS and a context path', () => {
  test('is reached with --ca-file', async ({ scene, expect }) => {
    const tls = await selfSigned(await scene.folder());
    const proxy = await scene.proxy({ tls, contextPath: '/infra/registry' });
    const pod = await scene.pod({ nacos: `${proxy.url}/`, 'ca-file': tls.certFile });
    const { losses } = await scene.traffic(pod.app);

    expect((await scene.stopApp(pod)).outcome).toBe('clean');

    expect(await losses()).toEqual([]);
  });

  test('is sent nothing when its certificate is unknown', async ({ scene, expect }) => {
    const proxy = await scene.proxy({ tls: await selfSigned(await scene.folder()) });
    const sidecar = await scene.startSidecar(await scene.provider(), { nacos: proxy.url });

    expect((await sidecar.plan()).nacos.access).toBe('unreachable');

    expect(proxy.seen).toEqual([]);
    expect(sidecar.child.output).toMatch(/cert/i);
  });
});

describe.concurrent('at start-up', () => {
  test.runIf(nacos.username)(
    'a wrong password shows, and the pod is still ready',
    async ({ scene, expect }) => {
      const { sidecar } = await scene.pod({}, { env: { PRESTOP_PASSWORD: 'mistyped' } });

      await sidecar.child.waitForLine('PRESTOP_PASSWORD');

      expect((await sidecar.plan()).nacos.access).toBe('bad-login');
      expect(await metricsOf(sidecar)).toMatchObject({ nacos_prestop_can_withdraw: 0 });
    },
  );

  test.runIf(nacos.username)('a missing write permission shows as that', async ({ scene, expect }) => {
    const proxy = await scene.proxy();
    proxy.fault = (response, request) => isWrite(request) && noPermission(response, request);
    const { sidecar } = await scene.pod({ nacos: proxy.url });

    await sidecar.child.waitForLine('permission');

    expect((await sidecar.plan()).nacos.access).toBe('no-permission');
    expect(await metricsOf(sidecar)).toMatchObject({ nacos_prestop_can_withdraw: 0 });
    expect(sidecar.child.output).not.toContain('PRESTOP_PASSWORD');
  });

  test('the permission is proved with a write that stores nothing', async ({ scene, expect }) => {
    const proxy = await scene.proxy();
    const passwordFile = join(await scene.folder(), 'password');
    await writeFile(passwordFile, `${nacos.password}\n`);
    const flags = { nacos: proxy.url, ...(nacos.username && { 'password-file': passwordFile }) };
    const { app, sidecar } = await scene.pod(flags, { env: { PRESTOP_PASSWORD: undefined } });

    await until('a write', () => proxy.seen.some(isWrite));

    expect((await sidecar.plan()).nacos.access).toBe('ok');
    expect(await metricsOf(sidecar)).toMatchObject({ nacos_prestop_can_withdraw: 1 });
    // On Nacos 2+, a stored override would lay the old weight over the new one.
    await app.register({ weight: 5 });
    await expectInService(expect, app);
  });
});

describe.concurrent('the routes that can stop a pod', () => {
  test('refuse a stranger, and let in the node, loopback and --trust', async ({ scene, expect }) => {
    const [stranger, friend] = [loopbackAlias(), loopbackAlias()];
    const { app, sidecar } = await scene.pod({ trust: `${friend}/32` });

    for (const route of GUARDED_ROUTES) {
      const headers = { 'x-forwarded-for': scene.node };
      expect((await sidecar.send(route, { localAddress: stranger, headers })).status, route).toBe(403);
    }

    expect(await sidecar.child.waitForLine(stranger)).toContain('--trust');
    expect(await sidecar.json('/state', { localAddress: stranger })).toEqual({
      state: 'serving',
      admitted: true,
    });
    for (const localAddress of [scene.node, '127.0.0.1', friend]) {
      expect((await sidecar.send('/startup', { localAddress })).status, localAddress).toBe(200);
    }
    await expectInService(expect, app);
  });

  test('demand the token in place of an address', async ({ scene, expect }) => {
    const token = unique('token');
    const { sidecar } = await scene.pod({}, { env: { PRESTOP_TOKEN: token } });

    for (const route of GUARDED_ROUTES) {
      for (const headers of [{}, { authorization: 'Bearer ' }, { authorization: `Bearer ${token}x` }]) {
        expect((await sidecar.send(route, { localAddress: scene.node, headers })).status, route).toBe(403);
      }
    }

    expect(await sidecar.json('/state')).toEqual({ state: 'serving', admitted: true });
    const headers = { authorization: `Bearer ${token}` };
    expect((await sidecar.hook({ localAddress: loopbackAlias(), headers })).outcome).toBe('clean');
  });
});

describe.concurrent('no secret', () => {
  test('shows in a log, report, metric, URL or error', async ({ scene, expect }) => {
    const [token, key, appSecret] = [unique('token'), unique('key'), unique('actuator')];
    const password = nacos.password ?? unique('password');
    const env = { PRESTOP_TOKEN: token, PRESTOP_SECRET_KEY: key, PRESTOP_PASSWORD: password };
    const proxy = await scene.proxy();
    const app = await scene.provider();
    app.actions[`/offline?key=${appSecret}`] = () => Promise.reject(new Error('refused'));
    const flags = {
      nacos: proxy.url,
      username: nacos.username ?? 'somebody',
      'access-key': 'key-id',
      'log-level': 'debug',
      'offline-url': `http://admin:${appSecret}@${app.ip}:${app.port}/offline?key=${appSecret}`,
    };
    const sidecar = await scene.sidecar(app, flags, { env });
    const headers = { authorization: `Bearer ${token}` };
    const plan = () => runCommand('plan', { listen: `${app.ip}:${sidecar.port}` }, { env });

    // A proxy's error page repeats the request, credentials included. The 403 brings on a login.
    const shown: unknown[] = [];
    for (const status of [403, 500]) {
      proxy.fault = (response, request) =>
        response.writeHead(isLogin(request) ? 500 : status).end(JSON.stringify(request));
      shown.push(await sidecar.plan({ headers }));
    }
    shown.push(await plan());
    proxy.fault = undefined;
    shown.push(await sidecar.send('/plan', { headers: { authorization: `Bearer ${token}x` } }));
    shown.push(await sidecar.hook({ headers }), await sidecar.send('/metrics'));
    await sidecar.waitForEvent('shutdown');

    const everything = JSON.stringify([shown, proxy.seen.map(({ path }) => path)]) + sidecar.child.output;
    const accessTokens = proxy.seen.flatMap(
      ({ authorization }) => authorization?.replace('Bearer ', '') ?? [],
    );
    expect(proxy.seen.some(isLogin)).toBe(true);
    for (const secret of new Set([token, key, appSecret, password, ...accessTokens])) {
      expect(everything).not.toContain(secret);
      expect(everything).not.toContain(new URLSearchParams({ secret }).toString().replace('secret=', ''));
    }
  });
});
