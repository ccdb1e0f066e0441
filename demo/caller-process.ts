// The caller's pod: NACOS_URL SERVICE IP ACK_PORT PER_SECOND. It calls the service until SIGTERM.
import { Agent } from 'node:http';
import net from 'node:net';
import os from 'node:os';
import { sendOk } from '../lab/http.ts';
import { startLoad } from '../lab/load.ts';

const [nacos, service, ip, ackPort, perSecond] = process.argv.slice(2);
const { NACOS_USERNAME: username, NACOS_PASSWORD: password } = process.env;

/** In a pod the kernel does this. An acknowledgement counts only from the address that subscribed. */
function takeAddress(address: string): void {
  const only = {
    address,
    family: 'IPv4',
    netmask: '255.0.0.0',
    mac: '',
    internal: false,
    cidr: null,
  } as const;
  os.networkInterfaces = () => ({ eth0: [only], en0: [only] });
  const { connect } = net;
  const isPod = (host = '') => host.startsWith('127.') && host !== '127.0.0.1';
  net.connect = ((options: net.TcpNetConnectOpts) =>
    connect(isPod(options.host) ? { ...options, localAddress: address } : options)) as typeof connect;
}

takeAddress(ip);
// Both load the `nacos` package, which reads the address as it loads.
const { withUdpOn } = await import('../lab/clients/npm-package.ts');
const { Caller } = await import('../src/caller/index.ts');
const caller = withUdpOn(ip, () => new Caller({ nacos, username, password, sidecarPort: Number(ackPort) }));
const agent = new Agent({ keepAlive: true, localAddress: ip });

async function call(): Promise<void> {
  let host = 'nobody';
  try {
    ({ host } = await caller.pick(service));
    await sendOk(`http://${host}/`, { agent });
  } catch (error) {
    console.log(`lost ${host} ${String(error)}`);
  }
}

await caller.pick(service);
const load = startLoad(Number(perSecond), call);
console.log('calling');

process.on('SIGTERM', async () => {
  console.log(`sent ${(await load.stop()).sent}`);
  agent.destroy();
  await caller.close();
});
