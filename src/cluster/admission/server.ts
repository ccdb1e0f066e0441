import type { IncomingMessage, ServerResponse } from 'node:http';
import { createServer, type Server } from 'node:https';
import { readBody } from '../../http.ts';

/** The API server takes no object above 3 MiB. */
const MAX_BODY_BYTES = 4 * 2 ** 20;
const REQUEST_TIMEOUT_MS = 10_000;
const MAX_CONNECTIONS = 1_000;
/** Longer than the API server keeps an idle connection: a review sent on one that we are closing is a missed pod. */
const KEEP_ALIVE_MS = 120_000;

export interface ReviewServerOptions {
  /** Gives undefined for a body that is no review. */
  readonly answer: (body: string, path: string) => Promise<object | undefined>;
  readonly isStopping: () => boolean;
}

/** It has no certificate until `setSecureContext` is called. */
export function createReviewServer({ answer, isStopping }: ReviewServerOptions): Server {
  async function respond(request: IncomingMessage): Promise<[number, object]> {
    if (request.method !== 'POST') return [405, { error: 'use POST' }];
    const body = await readBody(request, MAX_BODY_BYTES);
    if (body === undefined) return [413, { error: `the body must be at most ${MAX_BODY_BYTES} bytes` }];
    const answered = await answer(body, request.url?.split('?', 1)[0] ?? '');
    return answered ? [200, answered] : [400, { error: 'send an AdmissionReview of admission.k8s.io/v1' }];
  }

  function handle(request: IncomingMessage, response: ServerResponse): void {
    respond(request).then(
      ([status, body]) => {
        if (status !== 200 || isStopping()) response.setHeader('connection', 'close');
        response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
      },
      () => response.destroy(),
    );
  }

  const limits = {
    handshakeTimeout: REQUEST_TIMEOUT_MS,
    headersTimeout: REQUEST_TIMEOUT_MS,
    requestTimeout: REQUEST_TIMEOUT_MS,
    connectionsCheckingInterval: REQUEST_TIMEOUT_MS,
    keepAliveTimeout: KEEP_ALIVE_MS,
  };
  return Object.assign(createServer(limits, handle), { maxConnections: MAX_CONNECTIONS });
}
