import { expect } from 'vitest';
import { GrpcClient } from '../../lab/clients/grpc.ts';
import { IMAGES, labNodeIp } from '../../lab/containers/engines.ts';
import { send, sendOk } from '../../lab/http.ts';
import { containersOf, eventually, isReady } from '../../lab/kubelet/namespace.ts';
import {
  inject,
  kindFlags,
  plainServer,
  provider,
  runInject,
  SIDECAR,
  SIDECAR_KINDS,
} from '../../lab/kubelet/manifests.ts';
import { APP_PORT, SIDECAR_PORT } from '../../lab/kubelet/ports.ts';
import { ipOf, nacos, scenario, watchStop } from './harness/scenario.ts';

scenario('/prestop from another pod or from the node gets 403 and changes nothing', async (namespace) => {
  await namespace.apply(await inject(provider(namespace.name, { replicas: 2 })));
  const [target, other] = await namespace.readyPods('provider', 2);
  const sidecar = `http://${ipOf(target)}:${SIDECAR_PORT}`;

  const ask = `fetch('${sidecar}/prestop').then(({ status }) => console.log(status))`;
  const { stdout } = await namespace.kubectl([
    'exec',
    other.metadata.name,
    '-c',
    'app',
    '--',
    'node',
    '-e',
    ask,
  ]);

  expect(stdout.trim()).toBe('403');
  expect((await send(`${sidecar}/prestop`)).status).toBe(403);
  expect(JSON.parse(await sendOk(`${sidecar}/state`))).toMatchObject({ state: 'serving' });
  expect(await nacos.isVisible({ service: namespace.name, ip: ipOf(target), port: APP_PORT })).toBe(true);
});

scenario('a pod is not Ready before it is in Nacos', async (namespace) => {
  await namespace.apply(await inject(provider(namespace.name, { env: { REGISTER_ON_REQUEST: 'true' } })));
  await eventually('the app to be ready', async () => {
    const [now] = await namespace.pods('provider');
    return containersOf(now).some(({ name, ready }) => name === 'app' && ready);
  });
  const failed = await namespace.failedReadinessProbes(SIDECAR);
  await eventually(
    'two more failed probes',
    async () => (await namespace.failedReadinessProbes(SIDECAR)) >= failed + 2,
  );
  const [pod] = await namespace.pods('provider');
  expect(isReady(pod)).toBe(false);
  expect((await send(`http://${ipOf(pod)}:${SIDECAR_PORT}/ready`)).status).toBe(503);

  await sendOk(`http://${ipOf(pod)}:${APP_PORT}/register`, { method: 'POST' });

  await namespace.readyPods('provider', 1);
  expect(await nacos.isVisible({ service: namespace.name, ip: ipOf(pod), port: APP_PORT })).toBe(true);
});

for (const kind of SIDECAR_KINDS) {
  scenario(`a web server with no Nacos becomes Ready, and stops cleanly: ${kind}`, async (namespace) => {
    await namespace.apply(
      await runInject(['--spring', '--image', IMAGES.SIDECAR_IMAGE, ...kindFlags(kind)], plainServer('web')),
    );
    const [pod] = await namespace.readyPods('web', 1);
    const stopped = watchStop(namespace, pod);

    await namespace.evict(pod);

    expect(await stopped()).toMatchObject({ registrationCount: 0 });
    expect((await namespace.warnings()).filter((line) => line.includes('PreStop'))).toEqual([]);
  });
}

scenario('kubectl drain needs the flag that inject names', async (namespace) => {
  await namespace.apply(await inject(provider(namespace.name)));
  await namespace.readyPods('provider', 1);
  const drain = (...flags: string[]) =>
    namespace.kubectl(['drain', 'lab', '--dry-run=client', '--pod-selector=app=provider', ...flags]);

  await expect(drain()).rejects.toThrow('--delete-emptydir-data');
  expect((await drain('--delete-emptydir-data')).stdout).toContain('drained');
});

scenario("the kubelet's probes are not callers, in `plan` or in a shutdown", async (namespace) => {
  await namespace.apply(await inject(provider(namespace.name)));
  const [pod] = await namespace.readyPods('provider', 1);
  const stopped = watchStop(namespace, pod);

  const exec = ['exec', pod.metadata.name, '-c', SIDECAR, '--', 'nacos-prestop', 'plan', '--json'];
  const plan = JSON.parse((await namespace.kubectl(exec)).stdout);
  await namespace.evict(pod);

  const noCallers = { registrationCount: 1, callerCount: 0, callers: [] };
  expect(plan).toMatchObject({ ...noCallers, fits: true, nacos: { access: 'ok' } });
  expect(await stopped()).toMatchObject(noCallers);
});

scenario(
  "a hostNetwork pod cannot be stopped by its neighbour, and leaves that one's instance alone",
  async (namespace) => {
    const service = namespace.name;
    const onNode = (name: string, port: number) =>
      provider(service, { name, port, pod: { hostNetwork: true } });
    await namespace.apply(onNode('neighbour', 8182));
    await namespace.apply(await inject(onNode('provider', 8181), 'native', '--listen', '18181'));
    const [pod] = await namespace.readyPods('provider', 1);
    await eventually('both to register', async () => (await nacos.view({ service })).length === 2);
    // Every pod on the node's network shares this loopback.
    expect((await send('http://127.0.0.1:18181/prestop')).status).toBe(403);
    const stopped = watchStop(namespace, pod);
    const pushes: number[][] = [];
    const subscriber = await GrpcClient.connect(nacos.api.access, { clientIp: labNodeIp() });
    await subscriber.subscribe({ service }, (hosts) => pushes.push(hosts.map(({ port }) => port)));

    await namespace.kubectl(['scale', 'deployment/provider', '--replicas=0']);

    expect(await stopped().finally(() => subscriber.close())).toMatchObject({ registrationCount: 1 });
    expect(pushes.filter((ports) => !ports.includes(8182))).toEqual([]);
    expect(pushes.at(-1)).toEqual([8182]);
    const neighbour = await nacos.find({ service, ip: labNodeIp(), port: 8182 });
    expect([neighbour?.enabled, neighbour?.metadata]).toEqual([true, {}]);
  },
  'privileged',
);
