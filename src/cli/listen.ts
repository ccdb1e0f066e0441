import { once } from 'node:events';
import type { AddressInfo, Server } from 'node:net';
import { UsageError, type Endpoint } from '../settings/parse.ts';

/** Resolves with the port. */
export async function listen(server: Server, { host, port }: Endpoint, flag = '--listen'): Promise<number> {
  try {
    await once(server.listen({ host, port }), 'listening');
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    throw new UsageError(`${flag} cannot use port ${port} (${code}): choose a free port and a local address`);
  }
  return (server.address() as AddressInfo).port;
}
