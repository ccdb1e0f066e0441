import { buildImages, copyImagesToKubelet, labNodeIp } from '../containers/engines.ts';
import { startNacos } from '../nacos/server.ts';
import { Child } from '../process.ts';
import { API_PORT, NACOS_PORT } from './ports.ts';

export default async function setup() {
  const host = labNodeIp();
  const [nacos] = await Promise.all([
    startNacos({ line: '2', host, port: NACOS_PORT }),
    buildImages().then(copyImagesToKubelet),
  ]);
  // Asking the API server through one proxy costs far less than a kubectl for each question.
  const proxy = new Child('kubectl', ['proxy', `--port=${API_PORT}`]);
  await proxy.waitForLine('Starting to serve');
  return async () => {
    await Promise.all([nacos.stop(), proxy.stop()]);
  };
}
