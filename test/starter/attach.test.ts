import { readdir, stat, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { send } from '../../lab/http.ts';
import { buildApp } from '../../lab/java-build.ts';
import { javaOf } from '../../lab/jdk.ts';
import { attachStarter, buildStarter } from '../../lab/java-starter.ts';
import { APP_PORT } from '../../lab/java.ts';
import { run } from '../../lab/process.ts';
import { call } from '../../lab/rollout.ts';
import { until } from '../../lab/wait.ts';
import { expectObservers } from './observers.ts';
import * as lab from './scene.ts';

const jars = [await buildStarter()];
const [otherAgent] = await buildApp('other-agent');
const startersLines = ({ lines }) => lines.filter((line: string) => line.includes('nacos-prestop: '));

// shutdown.test.ts has each of these as a fat jar with the starter alone.
test.concurrent.for([
  ['Boot 2.3, JDK 8, class path, also a dependency', 'ribbon', { jars }],
  ['Boot 2.7, JDK 17, class path', 'caller-boot2', {}],
  ['Boot 3.2, JDK 17, fat jar, also a dependency', 'caller', { isFatJar: true, jars }],
  ['Boot 3.2, JDK 17, class path, WebFlux', 'gateway', {}],
  ['Boot 4.0, JDK 25, class path', 'caller-boot4', { jdk: 25 }],
] as const)('attaches beside another agent: %s', async ([, app, options], context) => {
  const scene = lab.scene(context);
  const name = `attached-${app}`;
  const password = 'p"a\\ss wörd';
  const properties = {
    'spring.cloud.nacos.discovery.register-enabled': true,
    'spring.cloud.nacos.discovery.password': password,
    'spring.cloud.nacos.discovery.namespace': 'team',
    'spring.cloud.loadbalancer.cache.ttl': '1h',
    'ribbon.ServerListRefreshInterval': 3_600_000,
    // As Spring Boot sets it in Kubernetes.
    'server.forward-headers-strategy': 'native',
  };
  const env = { JAVA_TOOL_OPTIONS: `-javaagent:${otherAgent}`, LC_ALL: 'C.UTF-8' };
  const caller = await scene.attached(app, { name, properties, env, ...options });

  const instance = { namespace: 'team', service: name, ip: caller.pod.ip, port: APP_PORT };
  await caller.child.waitForLine(`Registered DEFAULT_GROUP/${name}`);
  await until('the app to call itself', async () =>
    (await call(caller, name, 'absent').catch(String)).includes('404'),
  );
  expect(await caller.told()).toEqual({
    v: 1,
    nacos: [{ servers: lab.nacos, contextPath: '/nacos', namespace: 'team', password }],
    registers: true,
    services: [{ ...instance, group: 'DEFAULT_GROUP' }],
    ready: true,
    withdraws: true,
    acknowledges: true,
  });
  expect((await stat(join(caller.folder, 'app.json'))).mode & 0o777).toBe(0o644);
  await expectObservers(caller);

  // At the hook it withdraws, and as its own caller it lets go.
  await writeFile(join(caller.folder, 'hook'), '');
  await until('the app to find no instance', async () =>
    /HTTP 503|ServiceUnavailable|does not have available server/.test(
      await call(caller, name, 'absent').catch(String),
    ),
  );

  expect(caller.child.lines).toContain('@other-agent');
  expect(startersLines(caller.child)).toEqual([expect.stringContaining('the starter is active')]);
  expect(lab.complaintsOf(caller)).toEqual([]);
});

test.concurrent.for([8, 17, 25] as const)(
  'does nothing, in one line, with no Spring on JDK %i',
  async (jdk) => {
    const { env, folder } = await attachStarter();
    const { code, output } = await run(await javaOf(jdk), ['-jar', otherAgent], { env });
    expect(code).toBe(0);
    expect(
      output
        .split('\n')
        .filter((line) => !line.startsWith('Picked up'))
        .sort(),
    ).toEqual([
      'hello',
      'nacos-prestop: the starter does nothing: this JVM has no Spring Boot on its class path',
    ]);
    expect(await readdir(folder)).not.toContain('app.json');
  },
);

test.concurrent('leaves a Dubbo app with no Spring as it is', async (context) => {
  const app = await lab.scene(context).attached('dubbo', { name: 'no-spring', services: ['no-spring'] });
  const instance = { service: 'providers:lab.Greeter::no-spring', ip: app.pod.ip, port: APP_PORT };
  await until('the registration', () => lab.operator.isVisible(instance));
  expect(startersLines(app.child)).toEqual([expect.stringContaining('no Spring Boot')]);
  expect(app.child.output).not.toContain('nacosprestop');
});

test.concurrent('does nothing, in one line, in a Spring app with no Nacos', async (context) => {
  const app = await lab.scene(context).attached('caller', { without: '/com/alibaba/' });
  expect((await send(`${app.url}/absent`)).status).toBe(404);
  expect(startersLines(app.child)).toEqual([expect.stringContaining('this app has no Nacos client')]);
  expect(await readdir(app.folder)).not.toContain('app.json');
});

test.concurrent('does nothing, in one line, with a Nacos client that is too old', async (context) => {
  const options = { name: 'too-old', nacosClient: '1.3.3', properties: { 'lab.provides': 'too-old' } };
  const app = await lab.scene(context).attached('dubbo-boot2', options);
  const instance = { service: 'providers:lab.Greeter::too-old', ip: app.pod.ip, port: 20880 };
  await until('the registration', () => lab.operator.isVisible(instance));
  expect(startersLines(app.child)).toEqual([expect.stringContaining('it knows Nacos clients from 1.4.1')]);
  expect(await readdir(app.folder)).not.toContain('app.json');
});
