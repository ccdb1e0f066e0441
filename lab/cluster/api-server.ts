// A simulated API server, for what needs no kubelet: lists, watches, writes with versions, and the proxy to pods.
import { randomUUID } from 'node:crypto';
import { EventEmitter } from 'node:events';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { createServer } from 'node:https';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import jsonPatch from 'fast-json-patch';
import { issue } from '../../src/cluster/certificates/certificate.ts';
import { send } from '../http.ts';
import { listen } from '../ports.ts';

const PATH =
  /^\/(?:api\/v1|apis\/[^/]+\/v1)(?:\/namespaces\/([^/]+)(?=\/))?\/([^/]+)(?:\/([^/]+))?(?:\/proxy(\/.*))?$/;
const TOKEN = 'simulated';

export class SimulatedApi {
  /** Each request as `METHOD plural`, or `GET pods/proxy`. */
  readonly requests: string[] = [];
  minor = '34';
  /** Gives the status with which to refuse a request. */
  refuse: (request: string, namespace?: string) => number | undefined = () => undefined;
  kubeconfig = '';
  readonly #objects = new Map<string, Map<string, object>>();
  readonly #history = [];
  readonly #changes = new EventEmitter().setMaxListeners(0);
  breakConnections = () => {};
  #close = async () => {};

  static async start(): Promise<SimulatedApi> {
    const api = new SimulatedApi();
    const pair = await issue('localhost', Date.now());
    const server = createServer(pair, (request, response) => void api.#handle(request, response));
    const cluster = {
      server: `https://127.0.0.1:${await listen(server, '127.0.0.1')}`,
      'tls-server-name': 'localhost',
      'certificate-authority-data': btoa(pair.cert),
    };
    const folder = await mkdtemp(join(tmpdir(), 'kubeconfig-'));
    api.kubeconfig = join(folder, 'config');
    const config = {
      clusters: [{ name: 'lab', cluster }],
      users: [{ name: 'lab', user: { token: TOKEN } }],
      contexts: [{ name: 'lab', context: { cluster: 'lab', user: 'lab', namespace: 'shop' } }],
      'current-context': 'lab',
    };
    await writeFile(api.kubeconfig, JSON.stringify(config));
    api.breakConnections = () => server.closeAllConnections();
    api.#close = () => {
      server.close().closeAllConnections();
      return rm(folder, { recursive: true });
    };
    return api;
  }

  close() {
    return this.#close();
  }

  all(plural: string) {
    return structuredClone([...this.#of(plural).values()]) as Record<string, never>[];
  }

  put(plural: string, { metadata, ...rest }) {
    const key = `${metadata.namespace}/${metadata.name}`;
    const resourceVersion = `${this.#history.length + 1}`;
    const object = { ...rest, metadata: { uid: randomUUID(), ...metadata, resourceVersion } };
    const type = this.#of(plural).has(key) ? 'MODIFIED' : 'ADDED';
    this.#of(plural).set(key, object);
    this.#announce({ plural, type, object });
    return object;
  }

  delete(plural: string, { metadata, ...rest }): void {
    this.#of(plural).delete(`${metadata.namespace}/${metadata.name}`);
    const object = { ...rest, metadata: { ...metadata, resourceVersion: `${this.#history.length + 1}` } };
    this.#announce({ plural, type: 'DELETED', object });
  }

  /** With `expired`, as the real one does when a watch has fallen too far behind. */
  endWatches(expired = false): void {
    this.#changes.emit('end', expired);
  }

  get watchCount(): number {
    return this.#changes.listenerCount('change');
  }

  #of(plural: string) {
    if (!this.#objects.has(plural)) this.#objects.set(plural, new Map());
    return this.#objects.get(plural)!;
  }

  #announce(change): void {
    this.#history.push(change);
    this.#changes.emit('change', change);
  }

  async #handle(request: IncomingMessage, response: ServerResponse) {
    const reply = (status: number, body: object) => void response.writeHead(status).end(JSON.stringify(body));
    const { pathname, searchParams: query } = new URL(request.url!, 'https://localhost');
    if (request.headers.authorization !== `Bearer ${TOKEN}`) return reply(401, { message: 'Unauthorized' });
    if (pathname === '/version') return reply(200, { major: '1', minor: this.minor });
    const [, namespace, plural, name, proxied] = PATH.exec(decodeURIComponent(pathname)) ?? [];
    const resource = proxied ? 'pods/proxy' : plural;
    this.requests.push(`${request.method} ${resource}`);
    const refusal = this.refuse(`${request.method} ${resource}`, namespace);
    if (refusal) return reply(refusal, { message: `cannot use resource "${resource}"` });

    if (proxied) {
      const [pod, port] = name.split(':');
      const { status } = this.#of('pods').get(`${namespace}/${pod}`) as { status };
      const { authorization: _, host: __, ...headers } = request.headers;
      return send(`http://${status.podIP}:${port}${proxied}`, { headers }).then(
        (answer) => void response.writeHead(answer.status).end(answer.body),
        (error) => reply(503, { message: `error trying to reach service: ${error.code}` }),
      );
    }
    if (request.method === 'GET' && !name) {
      const [key, value] = query.get('labelSelector')?.split('=') ?? [];
      const matches = ({ metadata }) =>
        (!namespace || metadata.namespace === namespace) && (!key || metadata.labels?.[key] === value);
      if (query.has('watch'))
        return this.#watch(response, plural, Number(query.get('resourceVersion')), matches);
      const items = [...this.#of(plural).values()].filter(matches);
      const from = Number(query.get('continue'));
      const to = from + Number(query.get('limit') ?? Infinity);
      const metadata = {
        resourceVersion: `${this.#history.length}`,
        ...(to < items.length && { continue: `${to}` }),
      };
      return reply(200, { metadata, items: items.slice(from, to) });
    }

    const body = (request.method === 'GET' ? undefined : await json(request)) as Record<string, never>;
    const stored = this.#of(plural).get(`${namespace}/${name ?? body.metadata.name}`) as Record<
      string,
      never
    >;
    if (request.method === 'POST' && stored) return reply(409, { message: 'already exists' });
    if (request.method !== 'POST' && !stored) return reply(404, { message: 'not found' });
    if (request.method === 'GET') return reply(200, stored);
    const next = request.method === 'PATCH' ? patched(stored, body) : body;
    if (stored && next.metadata.resourceVersion !== stored.metadata.resourceVersion)
      return reply(409, { message: 'the object has been modified' });
    reply(200, this.put(plural, { ...next, metadata: { ...next.metadata, namespace } }));
  }

  #watch(response: ServerResponse, plural: string, since: number, matches: (object) => boolean): void {
    const write = (event: object) => response.write(`${JSON.stringify(event)}\n`);
    const onChange = ({ plural: changed, ...event }) => {
      if (changed !== plural) return;
      if (matches(event.object)) write(event);
      else if (event.type === 'MODIFIED') write({ ...event, type: 'DELETED' });
    };
    const forget = () => this.#changes.off('change', onChange).off('end', onEnd);
    const onEnd = (expired: boolean) => {
      if (expired) write({ type: 'ERROR', object: { kind: 'Status', metadata: {}, code: 410 } });
      forget();
      response.end();
    };
    response.on('close', forget).flushHeaders();
    this.#history.slice(since).forEach(onChange);
    this.#changes.on('change', onChange).on('end', onEnd);
  }
}

/** Of merge patches, only those of annotations. */
function patched(stored, patch) {
  if (Array.isArray(patch)) return jsonPatch.applyPatch(structuredClone(stored), patch, true).newDocument;
  const annotations = { ...stored.metadata.annotations, ...patch.metadata.annotations };
  return { ...stored, metadata: { ...stored.metadata, annotations } };
}
