import { startNacos } from '../../lab/nacos/server.ts';
import { nodeIp } from '../../lab/network.ts';

export default async function setup() {
  const nacos = await startNacos({ line: '2', host: nodeIp(), port: 8848 });
  return () => nacos.stop();
}
