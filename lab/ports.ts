import { once } from 'node:events';
import { createServer, type AddressInfo, type Server } from 'node:net';

/** Starts listening and returns the port. */
export async function listen(server: Server, host: string, port = 0): Promise<number> {
  await once(server.listen(port, host), 'listening');
  return (server.address() as AddressInfo).port;
}

/** A port that was free a moment ago. */
export async function freePort(host = '127.0.0.1'): Promise<number> {
  const server = createServer();
  const port = await listen(server, host);
  await once(server.close(), 'close');
  return port;
}
