import type { ExpectStatic } from 'vitest';
import { metricsOf } from '../../lab/scene/checks.ts';
import type { Sidecar } from '../../lab/sidecar.ts';

/** The log and the gauges tell of the problem unasked, `plan` agrees, and the log names the fix once. */
export async function expectRefusal(expect: ExpectStatic, sidecar: Sidecar, access: string, fix: RegExp) {
  await sidecar.child.waitForLine('cannot withdraw');
  expect(await metricsOf(sidecar)).toMatchObject({
    nacos_prestop_can_withdraw: 0,
    [`nacos_prestop_nacos_access{access="${access}"}`]: 1,
  });
  expect(await sidecar.plan()).toMatchObject({ outcome: 'unconfirmed', nacos: { access } });
  const complaints = sidecar.logs.filter(({ msg }) => msg.includes('cannot withdraw'));
  expect(complaints).toMatchObject([{ access, msg: expect.stringMatching(fix) }]);
}
