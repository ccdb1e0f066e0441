import { createServer, request as forward, type IncomingMessage, type ServerResponse } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { buffer } from 'node:stream/consumers';
import { listen } from './ports.ts';

export interface Seen {
  method: string;
  /** With the query, without the context path. */
  path: string;
  authorization: string | undefined;
  body: string;
  faulted: boolean;
}

/** Answers in place of Nacos, or returns false to let the request through. */
export type Fault = (response: ServerResponse, request: Seen) => unknown;

export interface ProxyOptions {
  tls?: { key: Buffer; cert: Buffer };
  contextPath?: string;
}

export function isLogin({ path }: Seen): boolean {
  return path.includes('/auth/');
}

export function isWrite(request: Seen): boolean {
  return request.method !== 'GET' && !isLogin(request);
}

/** An HTTP proxy in front of Nacos that records requests and can be made to fail. */
export class NacosProxy {
  readonly seen: Seen[] = [];
  fault: Fault | undefined;
  /** Passes writes on and then answers 500, as a node does whose wait for a peer timed out. */
  spoilsWrites = false;
  url = '';
  /** Can be changed, to swap the server under a running sidecar. */
  target: string;
  readonly #contextPath: string;
  readonly #server;

  private constructor(target: string, { tls, contextPath = '/nacos' }: ProxyOptions) {
    this.target = target;
    this.#contextPath = contextPath;
    const handle = (request: IncomingMessage, response: ServerResponse) =>
      void this.#handle(request, response).catch(() => response.destroy());
    // It prefers HTTP/2, as an ingress does. A client that offers it then gets no answer.
    const ALPNProtocols = ['h2', 'http/1.1'];
    this.#server = tls ? createTlsServer({ ...tls, ALPNProtocols }, handle) : createServer(handle);
  }

  static async start(target: string, options: ProxyOptions = {}): Promise<NacosProxy> {
    const proxy = new NacosProxy(target, options);
    const port = await listen(proxy.#server, '127.0.0.1');
    proxy.url = `${options.tls ? 'https' : 'http'}://127.0.0.1:${port}${proxy.#contextPath}`;
    return proxy;
  }

  get faultCount(): number {
    return this.seen.filter(({ faulted }) => faulted).length;
  }

  close(): void {
    this.#server.close().closeAllConnections();
  }

  async #handle(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { method = 'GET', url = '', headers } = request;
    if (!url.startsWith(`${this.#contextPath}/`)) return void response.writeHead(404).end();
    const body = await buffer(request);
    const path = url.slice(this.#contextPath.length);
    const seen = {
      method,
      path,
      authorization: headers.authorization,
      body: body.toString(),
      faulted: false,
    };
    this.seen.push(seen);
    seen.faulted = this.fault !== undefined && (await this.fault(response, seen)) !== false;
    if (seen.faulted) return;
    forward(this.target + path, { method, headers }, (answer) => {
      const status = this.spoilsWrites && isWrite(seen) ? 500 : (answer.statusCode ?? 502);
      answer.pipe(response.writeHead(status, answer.headers));
    })
      .on('error', () => response.destroy())
      .end(body);
  }
}
