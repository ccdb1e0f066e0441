import { randomInt } from 'node:crypto';
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { createServer, type IncomingMessage } from 'node:http';
import { text } from 'node:stream/consumers';
import type { NacosAccess } from '../clients/naming.ts';
import { GRPC_PORT_OFFSET } from '../clients/wire.ts';
import { listen } from '../ports.ts';
import { hasLoopbackAliases, loopbackAlias } from '../loopback.ts';
import { Auth, type Account } from './auth.ts';
import { catalogRoutes } from './catalog-routes.ts';
import { serveGrpc } from './grpc.ts';
import { instanceRoutes } from './instance-routes.ts';
import { Registry } from './registry.ts';
import { Refusal, type Routes } from './request.ts';

interface StandIn extends NacosAccess {
  close(): void;
}

/** A sidecar takes 127.0.0.1 for its pod's, and would see a subscriber's calls to Nacos as calls to its app. */
const HOST = (await hasLoopbackAliases()) ? loopbackAlias() : '127.0.0.1';
const CONTEXT_PATH = '/nacos';
const VERSION = '2.3.2';

function openRoutes(registry: Registry, auth: Auth, port: number): Routes {
  const logIn: Routes[string] = ({ params }) => {
    const login = auth.logIn(params.username, params.password);
    if (!login) throw new Refusal(403, 'user not found!');
    return login;
  };
  return {
    'POST /v1/auth/login': logIn,
    'POST /v1/auth/users/login': logIn,
    'GET /v1/console/server/state': () => ({
      version: VERSION,
      standalone_mode: 'standalone',
      auth_enabled: String(auth.refusal(undefined) !== undefined),
    }),
    'GET /v1/console/namespaces': () => {
      const data = [...registry.namespaces].map((name) => ({
        namespace: name === 'public' ? '' : name,
        namespaceShowName: name,
      }));
      return { code: 200, message: null, data };
    },
    'GET /v1/core/cluster/nodes': () => ({
      code: 200,
      message: null,
      data: [{ ip: HOST, port, state: 'UP', address: `${HOST}:${port}`, extendInfo: { version: VERSION } }],
    }),
  };
}

async function answer(request: IncomingMessage, auth: Auth, open: Routes, guarded: Routes) {
  const url = new URL(request.url ?? '/', 'http://stand-in');
  const params = Object.fromEntries([...url.searchParams, ...new URLSearchParams(await text(request))]);
  const route = url.pathname.startsWith(CONTEXT_PATH)
    ? `${request.method} ${url.pathname.slice(CONTEXT_PATH.length)}`
    : '';
  const handle = open[route] ?? guarded[route];
  if (!handle) throw new Refusal(404, `The stand-in has no ${request.method} ${url.pathname}`);
  const token = request.headers.authorization?.replace('Bearer ', '') ?? params.accessToken;
  const refusal = route in guarded && auth.refusal(token);
  if (refusal) throw new Refusal(403, refusal);
  return handle({
    params,
    agent: request.headers['user-agent'] ?? '',
    peer: request.socket.remoteAddress ?? '',
  });
}

async function startOn(port: number, account: Account | undefined): Promise<StandIn> {
  const url = `http://${HOST}:${port}${CONTEXT_PATH}`;
  const registry = new Registry();
  const auth = new Auth(account);
  const grpc = await serveGrpc(registry, auth, `${HOST}:${port + GRPC_PORT_OFFSET}`);
  const udp = createSocket('udp4');
  await once(udp.bind(0, HOST), 'listening');

  const open = openRoutes(registry, auth, port);
  const guarded = { ...instanceRoutes(registry, udp), ...catalogRoutes(registry) };
  const http = createServer({ keepAliveTimeout: 60_000 }, (request, response) => {
    answer(request, auth, open, guarded).then(
      (body) =>
        typeof body === 'string'
          ? response.end(body)
          : response.setHeader('content-type', 'application/json').end(JSON.stringify(body)),
      (error: Error) => response.writeHead(error instanceof Refusal ? error.status : 500).end(error.message),
    );
  });
  const close = () => {
    registry.close();
    grpc.forceShutdown();
    udp.close();
    http.close().closeAllConnections();
  };
  await listen(http, HOST, port).catch((error) => {
    close();
    throw error;
  });
  return { url, ...account, close };
}

/** A registry that behaves as a standalone Nacos 2.x in all that the contract tests pin. An account turns auth on. */
export async function startStandIn({ account }: { account?: Account } = {}): Promise<StandIn> {
  for (let attempt = 1; ; attempt++) {
    try {
      // This port and gRPC's stay below the range from which the system picks source ports.
      return await startOn(randomInt(20_000, 30_000), account);
    } catch (error) {
      if (attempt === 5) throw error;
    }
  }
}
