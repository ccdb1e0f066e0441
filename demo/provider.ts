import { App } from '../lab/app.ts';
import { connectPackageClient } from '../lab/clients/npm-package.ts';

const [url, service] = process.argv.slice(2);
const { NACOS_USERNAME: username, NACOS_PASSWORD: password } = process.env;

const app = new App('127.0.0.1');
await app.listen();
const instance = { ip: app.ip, port: app.port };
const client = await connectPackageClient({ url, username, password });
await client.registerInstance(service, instance);
console.log(`registered on port ${app.port}`);

// The order that Spring Cloud Alibaba has long kept: drain first, deregister last.
process.on('SIGTERM', async () => {
  await app.drain();
  await client.deregisterInstance(service, instance);
  process.exit();
});
