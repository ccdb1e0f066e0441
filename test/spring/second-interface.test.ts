import { GrpcClient } from '../../lab/clients/grpc.ts';
import { APP_PORT } from '../../lab/java.ts';
import { configure, createPod, nodeIp } from '../../lab/network.ts';
import { Child } from '../../lab/process.ts';
import { lostInBurst } from '../../lab/scene/rare-callers.ts';
import { Scene } from '../../lab/scene/scene.ts';
import { until } from '../../lab/wait.ts';
import { access, operator, scenario, scene } from './scene.ts';

const APP = new URL('../nacos/shutdown/signalled-app.mjs', import.meta.url).pathname;

scenario(
  'an app that registers a second interface is withdrawn, though --ip names the first',
  async (context) => {
    const { expect, onTestFinished } = context;
    const lab = new Scene(operator);
    onTestFinished(() => lab.close());
    const pod = createPod();
    const second = { ip: pod.ip.replace(/\.\d+(\.\d+)$/, '.200$1'), port: APP_PORT };
    configure(pod, [
      'link add net1 type veth peer name net1-peer',
      `address add ${second.ip}/32 dev net1`,
      'link set net1-peer up',
      'link set net1 up',
    ]);
    const [command, ...args] = [...pod.enter, process.execPath, APP, second.ip, `${second.port}`];
    const app = new Child(command, args);
    lab.defer(() => app.signal('SIGKILL'));
    await app.waitForLine('listening');
    const client = await GrpcClient.connect(access);
    lab.defer(() => client.close());
    await client.register({ ...lab.service, ...second });
    await lab.provider({ ip: nodeIp() });
    const sidecar = await scene(context).sidecar(pod, '--ip', pod.ip, '--caller-cache', '3s');
    const caller = await lab.caller({ ip: nodeIp() });
    await until('the caller to know the app', () => caller.routesTo(second));
    const load = lab.load(() => caller.call());

    const report = await sidecar.prestop();
    await app.stop('SIGKILL');

    expect([...(await lostInBurst(caller)), ...(await load.stop()).failures]).toEqual([]);
    expect(report).toMatchObject({ outcome: 'clean', registrationCount: 1 });
  },
);
