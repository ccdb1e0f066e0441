import { HttpApi } from '../clients/http-api.ts';
import type { NacosAccess } from '../clients/naming.ts';
import { until } from '../wait.ts';

/** The password is not `nacos`, so that a test can search logs for it. */
export const ADMIN = { username: 'nacos', password: 'lab-Pa55w0rd' };

export type Grants = Record<string, 'r' | 'w' | 'rw'>;

export async function setAdminPassword(url: string) {
  const anonymous = new HttpApi({ url });
  const version = await until('the version', () => anonymous.version(), {
    intervalMs: 500,
    timeoutMs: 300_000,
  });
  const { username, password } = ADMIN;
  const firstAdmin = version.startsWith('3') ? '/v3/auth/user/admin' : '/v1/auth/users/admin';
  const defaultAdmin = new HttpApi({ url, username, password: 'nacos' });
  // Older releases come with a default password, newer ones with no admin. A cluster first needs a leader.
  await until(
    'the admin password to be set',
    () =>
      Promise.any([
        defaultAdmin.text('PUT', '/v1/auth/users', { username, newPassword: password }),
        anonymous.text('POST', firstAdmin, { password }),
      ]),
    { intervalMs: 500, timeoutMs: 120_000 },
  );
}

/** Creates a user whose one role holds exactly these grants, by resource. */
export async function addUser(admin: NacosAccess, username: string, grants: Grants) {
  const api = new HttpApi(admin);
  const v3 = await api.isV3();
  const path = (kind: string) => (v3 ? `/v3/auth/${kind}` : `/v1/auth/${kind}s`);
  const password = `${username} &pass=word+密`;
  const role = `${username}-role`;
  await api.text('POST', path('user'), { username, password });
  await api.text('POST', path('role'), { username, role });
  for (const [resource, action] of Object.entries(grants)) {
    // A reload of the server's role cache can drop a new role until the next one.
    await until('the role to be known', () =>
      api.text('POST', path('permission'), { role, resource, action }),
    );
  }
  return { url: admin.url, username, password };
}
