import { once } from 'node:events';
import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import { text } from 'node:stream/consumers';
import { hostPort } from '../src/address.ts';
import { listen } from './ports.ts';

export interface Received {
  at: number;
  method?: string;
  path?: string;
  contentType?: string;
  body: string;
}

/** A provider's HTTP side. It answers everything with its address, and keeps what it was sent. */
export class App {
  readonly ip: string;
  readonly received: Received[] = [];
  /** What a path does before it is answered. One that throws is answered with 500. */
  readonly actions: Record<string, () => unknown> = {};
  port: number;
  #server: Server | undefined;

  constructor(ip: string, port = 0) {
    this.ip = ip;
    this.port = port;
  }

  get url(): string {
    return `http://${hostPort(this.ip, this.port)}`;
  }

  get listening(): boolean {
    return this.#server?.listening ?? false;
  }

  async listen(): Promise<void> {
    // Closing idle connections would race with callers, and lose requests by itself.
    this.#server = createServer({ keepAliveTimeout: 0 }, (request, response) => {
      this.#answer(request, response).catch(() => response.writeHead(500).end());
    });
    this.port = await listen(this.#server, this.ip, this.port);
  }

  /** A graceful stop, as Tomcat's: takes nothing new and finishes what is under way. */
  async drain(): Promise<void> {
    if (this.#server?.listening) await once(this.#server.close(), 'close');
  }

  kill(): void {
    this.#server?.close().closeAllConnections();
  }

  async #answer(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { method, url: path = '/', headers } = request;
    this.received.push({
      at: Date.now(),
      method,
      path,
      contentType: headers['content-type'],
      body: await text(request),
    });
    await this.actions[path]?.();
    if (!this.listening) response.setHeader('connection', 'close');
    response.end(hostPort(this.ip, this.port));
  }
}
