import { describe } from 'vitest';
import { HttpApi } from '../../../lab/clients/http-api.ts';
import { instanceParams } from '../../../lab/clients/naming.ts';
import { line, nacos } from '../server.ts';
import { test } from './fixtures.ts';

describe.runIf(nacos.username).concurrent('with auth on', () => {
  const path = line === '3' ? '/v3/admin/ns/instance' : '/v1/ns/instance';

  test('a write without a token gets 403', async ({ instance, expect }) => {
    const anonymous = new HttpApi({ url: nacos.url });

    expect((await anonymous.call('PUT', path, instanceParams(instance))).status).toBe(403);
  });

  test('a wrong password gets no token', async ({ instance, expect }) => {
    const mistaken = new HttpApi({ ...nacos, password: 'wrong' });

    await expect(mistaken.call('PUT', path, instanceParams(instance))).rejects.toThrow(/Login as .* failed/);
  });
});
