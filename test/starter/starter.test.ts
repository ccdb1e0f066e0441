import { expect, test } from 'vitest';
import { buildApp } from '../../lab/java-build.ts';
import { call, reach } from '../../lab/rollout.ts';
import { until } from '../../lab/wait.ts';
import { buildStarter } from './build.ts';
import * as lab from './scene.ts';
import { entryOf } from './service.ts';

const jars = [await buildStarter(), (await buildApp('own-cache'))[0]];

test('the starter acknowledges only what it can vouch for, and a failed acknowledgement disturbs nothing', async (context) => {
  const scene = lab.scene(context);
  const services = ['cached', 'watched', 'dubbo-style', 'no-sidecar'];
  const staying = await scene.provider(services);
  const [cached, watched, dubbo, noSidecar] = await Promise.all(
    services.map((service) =>
      scene.provider([service], undefined, service === 'dubbo-style' ? { metadata: { dubbo: '2.0.2' } } : {}),
    ),
  );
  const properties = {
    'spring.cloud.nacos.discovery.watch.enabled': true,
    'logging.level.nacosprestop': 'debug',
  };
  const caller = await scene.app('caller', { name: 'watched', jars, properties });

  const sourceOfHold = async (provider, { isCalled = true } = {}) => {
    const { service } = provider.instances[0];
    const sidecar = await scene.sidecar(provider.pod, '--service', service, '--caller-cache', '3s');
    if (isCalled) await reach(caller, service, provider);
    return entryOf(await sidecar.prestop(), caller).source;
  };
  expect(
    await Promise.all([
      sourceOfHold(cached),
      sourceOfHold(dubbo),
      sourceOfHold(watched, { isCalled: false }),
    ]),
  ).toEqual(['setting', 'setting', 'ack']);
  expect([await call(caller, 'cached'), await call(caller, 'cached')]).toContain(cached.pod.ip);

  await reach(caller, 'no-sidecar', noSidecar);
  await lab.operator.disable(noSidecar.instances[0]);
  await until('a failed acknowledgement', () =>
    caller.child.output.includes('Could not acknowledge no-sidecar'),
  );
  expect([await call(caller, 'no-sidecar'), await call(caller, 'no-sidecar')]).toEqual([
    staying.pod.ip,
    staying.pod.ip,
  ]);
  expect(caller.child.lines.filter((line) => /(WARN|ERROR).*nacos-?prestop/.test(line))).toEqual([]);
});
