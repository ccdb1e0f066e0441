// A well-behaved app: on SIGTERM it leaves Nacos and finishes its requests. Alone, that still loses some.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { connect, port, service } from './nacos.ts';

const WORK_MS = 50;

async function isAdmitted(): Promise<boolean> {
  return (await (await fetch('http://127.0.0.1:18848/state')).json()).admitted;
}

async function main() {
  const terminated = once(process, 'SIGTERM');
  const { client, ip } = await connect();
  const instance = { service, ip, port };
  const warmAt = Date.now() + Number(process.env.WARM_UP_MS ?? 0);
  let healthy = true;

  const server = createServer(async ({ method, url }, response) => {
    if (Date.now() < warmAt) response.statusCode = 503;
    else if (url === '/health') response.statusCode = healthy ? 200 : 500;
    else if (method === 'POST' && url === '/fall-ill') healthy = false;
    else if (method === 'POST' && url === '/register') await client.register(instance);
    else await sleep(WORK_MS);
    response.end(`${ip}:${port}`);
  });
  // Longer than any caller keeps an idle connection, so that the two never close it at the same moment.
  server.keepAliveTimeout = 600_000;
  await once(server.listen(port), 'listening');
  while (process.env.WAIT_FOR_ADMISSION && !(await isAdmitted())) await sleep(250);
  if (!process.env.REGISTER_ON_REQUEST) await client.register(instance);
  console.log(`serving ${service} at ${ip}:${port}`);

  await terminated;
  console.log('SIGTERM');
  // As Spring Cloud Alibaba does, with its 10 s sleep.
  await sleep(Number(process.env.LISTEN_AFTER_SIGTERM_MS ?? 0));
  const closed = once(server.close(), 'close');
  setInterval(() => server.closeIdleConnections(), WORK_MS);
  await Promise.all([closed, client.deregister(instance)]);
  process.exit(0);
}

void main();
