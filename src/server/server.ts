import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import { socketAddress } from '../address.ts';
import { messageOf } from '../errors.ts';
import { announcesMoreThan, readBody } from '../http.ts';
import type { Log } from '../model/ports.ts';
import { POD_UID_HEADER } from './pod-uid.ts';
import { refusal, type Route, type RouteReply } from './routes.ts';
import type { Trust } from './trust.ts';

const MAX_BODY_BYTES = 2_048;
/** For a request to arrive. An answer may take as long as a hold does. */
const REQUEST_TIMEOUT_MS = 2_000;
const MAX_UNTRUSTED_CONNECTIONS = 512;
const MAX_CONNECTIONS_PER_ADDRESS = 32;
const REFUSAL_LOG_GAP_MS = 1_000;
const TIMED_OUT = 'ERR_HTTP_REQUEST_TIMEOUT';
const CLIENT_ERRORS: Readonly<Record<string, string>> = {
  [TIMED_OUT]: '408 Request Timeout',
  HPE_HEADER_OVERFLOW: '431 Request Header Fields Too Large',
};

export function createSidecarServer(routes: ReadonlyMap<string, Route>, trust: Trust, log: Log): Server {
  let refusalLoggedAt = -Infinity;

  async function answer(request: IncomingMessage): Promise<RouteReply> {
    const [path = '', search] = (request.url ?? '').split('?', 2);
    const route = routes.get(path.replace(/\/$/, ''));
    if (!route) return refusal(404, 'no such route');
    if (request.method !== route.method) return refusal(405, `use ${route.method}`);
    const source = sourceOf(request.socket);
    const knowsPod = route.opensTo !== undefined && request.headers[POD_UID_HEADER] === route.opensTo;
    const fix =
      route.needsTrust && !knowsPod && (await trust.objection(source, request.headers.authorization));
    if (fix) {
      if (performance.now() - refusalLoggedAt > REFUSAL_LOG_GAP_MS) {
        refusalLoggedAt = performance.now();
        log.warn({ source, path }, `refused ${path} from ${source}: ${fix}`);
      }
      return refusal(403, fix);
    }
    const needsNoBody = request.method === 'GET' && !announcesMoreThan(request, MAX_BODY_BYTES);
    const body = needsNoBody ? '' : await readBody(request, MAX_BODY_BYTES);
    if (body === undefined) return refusal(413, `the body must be at most ${MAX_BODY_BYTES} bytes`);
    return route.handle({ source, headers: request.headers, query: new URLSearchParams(search), body });
  }

  const limits = {
    headersTimeout: REQUEST_TIMEOUT_MS,
    requestTimeout: REQUEST_TIMEOUT_MS,
    connectionsCheckingInterval: REQUEST_TIMEOUT_MS,
  };
  const server = createServer(limits, (request, response) => {
    answer(request).then(
      (reply) => send(request, response, reply),
      (error: unknown) => {
        if (!request.errored) log.error({ error: messageOf(error) }, 'a request failed');
        send(request, response, refusal(500, 'see the log'));
      },
    );
  });
  return server.on('connection', limitConnections(trust)).on('clientError', refuseBadRequests(trust));
}

function refuseBadRequests(trust: Trust): (error: NodeJS.ErrnoException, socket: Socket) => void {
  return ({ code = '' }, socket) => {
    const status = CLIENT_ERRORS[code] ?? '400 Bad Request';
    // On a starved node the hook's request may still be unread, and a 408 would release the app.
    const mayBeHook =
      code === TIMED_OUT && socket.bytesRead === 0 && trust.isTrustedAddress(sourceOf(socket));
    if (mayBeHook) return;
    if (socket.writable) socket.write(`HTTP/1.1 ${status}\r\nconnection: close\r\n\r\n`);
    socket.destroy();
  };
}

/** Keeps descriptors and memory free for the kubelet, however many connections others open. */
function limitConnections(trust: Trust): (socket: Socket) => void {
  const open = new Map<string, number>();
  let total = 0;
  return (socket) => {
    const source = sourceOf(socket);
    if (trust.isTrustedAddress(source)) return;
    const count = (change: number): number => {
      const now = (open.get(source) ?? 0) + change;
      if (now === 0) open.delete(source);
      else open.set(source, now);
      total += change;
      return now;
    };
    socket.once('close', () => count(-1));
    if (count(1) > MAX_CONNECTIONS_PER_ADDRESS || total > MAX_UNTRUSTED_CONNECTIONS) socket.destroy();
  };
}

function sourceOf(socket: Socket): string {
  return socketAddress(socket.remoteAddress ?? '') ?? '0.0.0.0';
}

function send(request: IncomingMessage, response: ServerResponse, reply: RouteReply): void {
  const { status, body, etag, contentType = 'application/json' } = reply;
  response.statusCode = status;
  if (etag !== undefined) response.setHeader('etag', etag);
  // Or Node would read the rest of a refused body, however long, to reuse the connection.
  if (status >= 400 && !request.complete) response.setHeader('connection', 'close');
  if (body !== undefined) response.setHeader('content-type', contentType);
  response.end(typeof body === 'object' ? `${JSON.stringify(body)}\n` : body);
}
