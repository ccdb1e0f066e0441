import { expect, test } from 'vitest';
import type { Alias } from '../../src/address.ts';
import { systemClock } from '../../src/clock.ts';
import { Aliases } from '../../src/nacos/aliases.ts';

const [POD, NODE, OTHER] = ['10.1.0.5', '10.0.0.1', '10.1.0.6'];
const policy = { addresses: [POD], appPorts: [8080], podName: 'Orders-0' };

function aliasesOf(alias: Alias, resolve: () => Promise<string[]>): Aliases {
  return new Aliases([alias], policy, [NODE], systemClock, resolve);
}

test.each([
  ['an address', { host: OTHER, port: 18_080 }, [OTHER], true],
  ["a name that begins with the pod's", { host: 'orders-0.orders' }, [OTHER], true],
  ['a name that leads to the pod', { host: 'first.orders' }, [POD], true],
  ['a name that leads to its node', { host: 'node-1', port: 8080 }, [NODE], true],
  ['one host with a published port', { host: 'docker-1', port: 18_080 }, [OTHER, 'fd00::6'], true],
  ['two hosts with a published port', { host: 'dockers', port: 18_080 }, [OTHER, '10.1.0.7'], false],
  ["a Service's name", { host: 'orders' }, ['10.96.0.9'], false],
  ["a Service's name with the app's port", { host: 'orders', port: 8080 }, ['10.96.0.9'], false],
  ["a headless Service's name", { host: 'orders' }, [POD, OTHER], false],
])("%s is the pod's own: $3", async (_name, alias, addresses, isOwn) => {
  const aliases = aliasesOf(alias, async () => addresses);
  await aliases.check();
  expect(aliases.own).toEqual(isOwn ? [alias] : []);
  expect(aliases.warnings).toHaveLength(isOwn ? 0 : 1);
});

test("a name that does not resolve is taken for the pod's own", async () => {
  const aliases = aliasesOf({ host: 'first.orders' }, () => Promise.reject(new Error('ENOTFOUND')));
  await aliases.check();
  expect(aliases.own).toHaveLength(1);
});

test('a name that has once led to another pod stays shared, in any spelling', async () => {
  const answers = [[POD], [POD, OTHER], [POD]];
  const aliases = aliasesOf({ host: 'orders' }, async () => answers.shift() ?? []);
  await aliases.check();
  expect(() => aliases.refuseShared('orders')).not.toThrow();

  await aliases.check();
  await aliases.check();

  expect(() => aliases.refuseShared('Orders.')).toThrow('also leads to other pods');
  expect(() => aliases.refuseShared(POD)).not.toThrow();
});
