import { credentials, makeGenericClientConstructor } from '@grpc/grpc-js';
import { connect, createServer, type Socket } from 'node:net';
import { pipeline } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { listen } from '../ports.ts';
import { until } from '../wait.ts';
import { accessToken } from './http-api.ts';
import type { ClientOptions, NacosAccess } from './naming.ts';
import { GRPC_PORT_OFFSET, grpcMethods, type Message } from './wire.ts';

const Stub = makeGenericClientConstructor(grpcMethods, 'Nacos');
// Nacos probes a connection that has been silent for 20 s.
const KEEP_ALIVE_MS = 5000;
// Nacos takes a new connection's requests a moment before its naming module knows the client.
const UNKNOWN_CLIENT = { errorCode: -401, retries: 10, pauseMs: 100 };

export interface Connection {
  request(type: string, body?: object): Promise<Message['body']>;
  close(): void;
}

export interface ConnectionEvents {
  onPush: (message: Message) => void;
  onLost: () => void;
}

/** grpc-js cannot choose its source address, so it dials a relay that can. */
async function openRelay(url: URL, localAddress: string | undefined) {
  const sockets = new Set<Socket>();
  const server = createServer({ noDelay: true }, (near) => {
    const port = Number(url.port) + GRPC_PORT_OFFSET;
    const far = connect({ host: url.hostname, port, localAddress, noDelay: true });
    sockets.add(near).add(far);
    pipeline(near, far, near, () => {});
  });
  const port = await listen(server, '127.0.0.1');
  const close = () => {
    server.close();
    sockets.forEach((socket) => socket.destroy());
  };
  return { port, close };
}

/** One connection. Nacos ties registrations and subscriptions to it, so it is never reopened. */
export async function openConnection(
  access: NacosAccess,
  { localAddress, clientIp = localAddress ?? '127.0.0.1', agent = 'Nacos-Java-Client:v2.4.3' }: ClientOptions,
  { onPush, onLost }: ConnectionEvents,
): Promise<Connection> {
  const relay = await openRelay(new URL(access.url), localAddress);
  const stub = new Stub(`127.0.0.1:${relay.port}`, credentials.createInsecure(), {
    'grpc.use_local_subchannel_pool': 1,
    'grpc.enable_http_proxy': 0,
    'grpc.enable_channelz': 0,
  });
  let open = false;
  let keepAlive: NodeJS.Timeout | undefined;

  const close = () => {
    open = false;
    clearInterval(keepAlive);
    stub.close();
    relay.close();
  };
  const lose = () => {
    if (!open) return;
    close();
    onLost();
  };
  const request = async (
    type: string,
    body: object = {},
    retries = UNKNOWN_CLIENT.retries,
  ): Promise<Message['body']> => {
    const token = await accessToken(access);
    const message = { type, body, clientIp, headers: token ? { accessToken: token } : {} };
    const reply = await new Promise<Message>((resolve, reject) => {
      const done = (error: Error | null, answer: Message) => (error ? reject(error) : resolve(answer));
      stub.request(message, { deadline: Date.now() + 30_000 }, done);
    });
    if (reply.body.errorCode === UNKNOWN_CLIENT.errorCode && retries > 0) {
      await sleep(UNKNOWN_CLIENT.pauseMs);
      return request(type, body, retries - 1);
    }
    if (reply.body.resultCode !== 200) throw new Error(`${type} failed: ${JSON.stringify(reply.body)}`);
    return reply.body;
  };

  try {
    await request('ServerCheckRequest');
    const stream = stub.stream();
    stream.on('error', lose).on('end', lose);
    stream.on('data', (message: Message) => {
      onPush(message);
      const body = { requestId: message.body.requestId, resultCode: 200 };
      stream.write({ type: message.type.replace(/Request$/, 'Response'), clientIp, body });
    });
    const setup = { clientVersion: agent, labels: { source: 'sdk', module: 'naming' } };
    stream.write({ type: 'ConnectionSetupRequest', clientIp, body: setup });
    // Older servers do not confirm the set-up; until it is done they refuse every request.
    await until('Nacos to accept the connection', () => request('HealthCheckRequest'), {
      timeoutMs: 15_000,
      intervalMs: 25,
    });
  } catch (error) {
    close();
    throw error;
  }
  open = true;
  keepAlive = setInterval(() => void request('HealthCheckRequest').catch(lose), KEEP_ALIVE_MS);
  return { request, close };
}
