import pLimit from 'p-limit';
import { describe, inject } from 'vitest';
import { HttpApi } from '../../lab/clients/http-api.ts';
import type { NacosAccess } from '../../lab/clients/naming.ts';
import { addUser, type Grants } from '../../lab/nacos/accounts.ts';
import { type Line, LINES } from '../../lab/nacos/build.ts';
import { callerAt, expectAddressFreed } from '../../lab/scene/checks.ts';
import type { Scene } from '../../lab/scene/scene.ts';
import type { Flags } from '../../lab/sidecar.ts';
import { unique } from '../../lab/unique.ts';
import { test } from './fixtures.ts';
import { expectRefusal } from './refusals.ts';
import { TEAM_NAMESPACE } from './setup.ts';

interface Names {
  namespace: string;
  service: string;
}

interface Role {
  role: string;
  grants: (names: Names) => Grants;
  flags?: (names: Names) => Flags;
  isPublic?: boolean;
}

const named = ({ namespace, service }: Names) => ({ namespace, group: 'shop', service });

/** The roles of docs/nacos.md. In a grant, the public namespace is the empty text. */
const ENOUGH: Role[] = [
  {
    role: 'its own service',
    grants: (n) => ({ [`${n.namespace}:shop:naming/${n.service}`]: 'rw' }),
    flags: named,
  },
  {
    role: 'its own service, named in capitals',
    grants: (n) => ({ [`${n.namespace}:shop:naming/${n.service}`]: 'rw' }),
    flags: (n) => ({ namespace: n.namespace.toUpperCase(), group: 'SHOP', service: n.service.toUpperCase() }),
  },
  {
    role: 'its namespace',
    grants: (n) => ({ [`${n.namespace}:*:naming/*`]: 'rw' }),
    flags: ({ namespace }) => ({ namespace }),
  },
  { role: 'the public namespace', grants: () => ({ ':*:naming/*': 'rw' }), isPublic: true },
];

const TOO_LITTLE: Role[] = [
  {
    role: 'only reads',
    grants: (n) => ({ [`${n.namespace}:*:naming/*`]: 'r' }),
    flags: ({ namespace }) => ({ namespace }),
  },
  {
    role: 'only writes',
    grants: (n) => ({ [`${n.namespace}:shop:naming/${n.service}`]: 'w' }),
    flags: named,
  },
  { role: 'covers one service, with no --service', grants: ENOUGH[0].grants },
];

const OPTIONAL_ON_3 = {
  '/v3/admin/core/cluster': '/v3/admin/core/cluster/node/list',
  '/v3/admin/core/namespace': '/v3/admin/core/namespace/list',
};

/** The optional grants of docs/nacos.md, and the call that each opens. */
const OPTIONAL: Record<Line, Record<string, string>> = {
  '1.4': {},
  '2': { '/v1/core/cluster': '/v1/core/cluster/nodes', 'nacos/admin': '/v2/ns/client/list' },
  '3': OPTIONAL_ON_3,
  '3.2': OPTIONAL_ON_3,
};

// The embedded database fails concurrent inserts.
const oneAtATime = pLimit(1);

function newUser(nacos: NacosAccess, grants: Grants) {
  return oneAtATime(() => addUser(nacos, unique('sidecar'), grants));
}

async function podWith(scene: Scene, { grants, flags, isPublic }: Role) {
  const names = { namespace: isPublic ? 'public' : TEAM_NAMESPACE, service: scene.service.service };
  scene.service = named(names);
  const { username, password } = await newUser(scene.nacos, grants(names));
  return scene.pod({ username, ...flags?.(names) }, { env: { PRESTOP_PASSWORD: password } });
}

describe.concurrent.each(LINES)('on Nacos %s', (line) => {
  const nacos = inject('servers')[line];

  test.for(ENOUGH)('rw on $role is enough', async (role, { sceneOn, expect }) => {
    const scene = await sceneOn(nacos);
    const pod = await podWith(scene, role);
    const { caller, losses } = await scene.traffic(pod.app);
    expect((await pod.sidecar.plan()).nacos.access).toBe('ok');

    const report = await scene.stopApp(pod);

    expect(await losses()).toEqual([]);
    expect(report).toMatchObject({ outcome: 'clean', callerCount: 1 });
    expect(report.warnings.join()).not.toContain('permission');
    expect(callerAt(report, caller.ip)).toMatchObject({
      agent: expect.stringContaining('Nacos-Java-Client'),
    });
    await expectAddressFreed(expect, pod);
  });

  test.for(TOO_LITTLE)(
    'a role that $role shows at start-up as a missing permission',
    async (role, { sceneOn, expect }) => {
      const scene = await sceneOn(nacos);

      const { app, sidecar } = await podWith(scene, role);

      await expectRefusal(expect, sidecar, 'no-permission', /grant/);
      expect(await app.listed()).toMatchObject({ enabled: true, weight: 3 });
    },
  );

  test.for(Object.entries(OPTIONAL[line]))('r on %s opens %s', async ([resource, path], { expect }) => {
    const statusWith = async (grants: Grants) =>
      (await new HttpApi(await newUser(nacos, grants)).call('GET', path)).status;

    expect(await statusWith({ ':*:*': 'rw' })).toBe(403);
    expect(await statusWith({ [resource]: 'r' })).toBe(200);
  });
});
