import { expect, test } from 'vitest';
import { sendOk } from '../../lab/http.ts';
import { buildApp } from '../../lab/java-build.ts';
import { call, reach } from '../../lab/rollout.ts';
import { until } from '../../lab/wait.ts';
import * as lab from './scene.ts';
import { entryOf } from './service.ts';

// The app's own libraries come first, and these add the actuator.
const jars = await buildApp('own-code');

test.concurrent.for([
  ['caller', ['discovery-client', 'naming-service', 'second-client']],
  ['gateway', ['reactive-client']],
] as const)(
  'the %s acknowledges only services that its own code has not read',
  async ([app, ways], context) => {
    const scene = lab.scene(context);
    const name = `${app}-watched`;
    // The route locator subscribes to every service of its group, and would be a caller in other tests.
    const group = app === 'gateway' ? 'LOCATED' : 'DEFAULT_GROUP';
    const provide = (...services: string[]) => scene.provider(services, undefined, { group });
    const properties = {
      'spring.cloud.nacos.discovery.group': group,
      'spring.cloud.nacos.discovery.watch.enabled': true,
      'spring.cloud.gateway.discovery.locator.enabled': app === 'gateway',
      'management.endpoints.web.exposure.include': '*',
      'logging.level.nacosprestop': 'debug',
    };
    const called = [
      `${app}-stock`,
      ...ways.map((way) => `${app}-${way}`),
      ...(app === 'caller' ? ['cached'] : []),
    ];
    const staying = await provide(name, ...called, `${app}-no-sidecar`);
    const providers = await Promise.all([name, ...called].map((service) => provide(service)));
    const caller = await scene.attached(app, { name, jars, properties });
    expect(await caller.told()).toEqual({ v: 1, ready: true, registers: false, acknowledges: true });

    for (const [index, service] of called.entries()) await reach(caller, service, providers[index + 1]);
    for (const way of ways) expect(await sendOk(`${caller.url}/own/${way}/${app}-${way}`)).toBe('2');
    for (const path of ['health', 'nacosdiscovery']) await sendOk(`${caller.url}/actuator/${path}`);

    const sources = await Promise.all(
      providers.map(async ({ pod, instances: [{ service }] }) => {
        const sidecar = await scene.sidecar(
          pod,
          '--group',
          group,
          '--service',
          service,
          '--caller-cache',
          '3s',
        );
        return [service, entryOf(await sidecar.prestop(), caller).source];
      }),
    );
    const expected = (service: string) => (/-(watched|stock)$/.test(service) ? 'ack' : 'setting');
    expect(sources).toEqual([name, ...called].map((service) => [service, expected(service)]));

    expect((await caller.told()).silentFor.sort()).toEqual(called.slice(1).sort());
    expect(caller.child.output).toContain(`${app}-${ways[0]} are read by lab.OwnCode`);

    // A failed acknowledgement disturbs nothing.
    const service = `${app}-no-sidecar`;
    const alone = await provide(service);
    await reach(caller, service, alone);
    await lab.operator.disable(alone.instances[0]);
    await until('a failed acknowledgement', () =>
      caller.child.output.includes(`Could not acknowledge ${service}`),
    );
    expect([await call(caller, service), await call(caller, service)]).toEqual([
      staying.pod.ip,
      staying.pod.ip,
    ]);
    expect(lab.complaintsOf(caller)).toEqual([]);
  },
);
