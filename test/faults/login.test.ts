import { createHmac } from 'node:crypto';
import { describe, inject } from 'vitest';
import { Caller } from '../../src/caller/index.ts';
import { accessToken } from '../../lab/clients/http-api.ts';
import type { NacosAccess } from '../../lab/clients/naming.ts';
import { withUdpOn } from '../../lab/clients/npm-package.ts';
import { send } from '../../lab/http.ts';
import { LINES } from '../../lab/nacos/build.ts';
import { TOKEN_KEY } from '../../lab/nacos/settings.ts';
import { isLogin } from '../../lab/proxy.ts';
import { until } from '../../lab/wait.ts';
import { startBusyPod } from './busy-pod.ts';
import { test } from './fixtures.ts';
import { expectRefusal } from './refusals.ts';

const TOKEN_LIFE_S = 8;

/** A token that the server takes for one of its own, but that expires in a moment. */
async function shortLivedToken(nacos: NacosAccess) {
  const [header] = (await accessToken(nacos))!.split('.');
  const { alg } = JSON.parse(Buffer.from(header, 'base64url').toString());
  const claims = { sub: nacos.username, exp: Math.round(Date.now() / 1000) + TOKEN_LIFE_S };
  const signed = `${header}.${Buffer.from(JSON.stringify(claims)).toString('base64url')}`;
  return `${signed}.${createHmac(alg.replace('HS', 'sha'), TOKEN_KEY).update(signed).digest('base64url')}`;
}

describe.concurrent.each(LINES)('on Nacos %s', (line) => {
  const nacos = inject('servers')[line];

  test.for([
    { what: 'a wrong password', flags: {}, password: 'wrong' },
    { what: 'an unknown user', flags: { username: 'nobody' }, password: 'wrong' },
    { what: 'no user', flags: { username: undefined }, password: '' },
  ])('$what shows at start-up as a bad login', async ({ flags, password }, { sceneOn, expect }) => {
    const scene = await sceneOn(nacos);

    const { sidecar } = await scene.pod(flags, { env: { PRESTOP_PASSWORD: password } });

    await expectRefusal(expect, sidecar, 'bad-login', /PRESTOP_PASSWORD/);
  });

  test('a token that expires before its stated time costs no request', async ({ sceneOn, expect }) => {
    const scene = await sceneOn(nacos);
    const proxy = await scene.proxy();
    let token: string | undefined;
    proxy.fault = async (response, request) => {
      if (!isLogin(request) || token) return false;
      token = await shortLivedToken(nacos);
      return response.end(JSON.stringify({ accessToken: token, tokenTtl: 18_000 }));
    };
    const pod = await startBusyPod(scene, { flags: { nacos: proxy.url } });
    const list = line.startsWith('3') ? '/v3/client/ns/instance/list' : '/v1/ns/instance/list';
    const headers = { authorization: `Bearer ${token}` };
    const isExpired = async () =>
      /token expired/.test((await send(`${nacos.url}${list}?serviceName=x`, { headers })).body);
    await until('the token to expire', isExpired, { intervalMs: 500 });

    expect(await pod.stop()).toMatchObject({ report: { outcome: 'clean' }, losses: [] });

    expect(proxy.seen.filter(isLogin)).toHaveLength(2);
    await pod.expectComeback(expect);
  });
});

// The library speaks the 1.x protocol, which this suite's Nacos 3 does not serve.
test.concurrent.for(['1.4', '2'] as const)(
  'the caller library logs in to Nacos %s',
  async (line, { sceneOn, expect }) => {
    const { url, username, password } = inject('servers')[line];
    const scene = await sceneOn({ url, username, password });
    const { ip, instance } = await scene.provider();
    await until('the app to be visible', () => scene.operator.isVisible(instance));
    const pickWith = (login: object) => {
      const caller = withUdpOn('127.0.0.1', () => new Caller({ nacos: url, onError: () => {}, ...login }));
      scene.defer(() => caller.close());
      return caller.pick(instance.service);
    };

    expect(await pickWith({ username, password })).toMatchObject({ ip });
    await expect(pickWith({ username, password: 'wrong' })).rejects.toThrow(
      'check `username` and `password`',
    );
  },
);
