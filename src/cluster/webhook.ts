/** One replica of the webhook: the reviews, its certificate, and the watch on pods. */
import { createServer, type Server } from 'node:http';
import type { Server as SecureServer } from 'node:https';
import { messageOf } from '../errors.ts';
import type { Clock, Log } from '../model/ports.ts';
import type { Choices } from './admission/annotations.ts';
import { configMapsOf } from './admission/config-maps.ts';
import { review } from './admission/review.ts';
import { createReviewServer } from './admission/server.ts';
import { statusOf, type Api } from './api.ts';
import { expiryOf } from './certificates/certificate.ts';
import { CertificateKeeper } from './certificates/keeper.ts';
import { WebhookMetrics } from './metrics.ts';
import { KEEP_EVERY_MS, keepVerdicts } from './verdicts/events.ts';
import { PodWatch } from './verdicts/pod-watch.ts';

const RECONCILE_MS = 5_000;
const FIRST_RECONCILE_MS = 500;
/** The API server goes on calling a replica until the Service has dropped it. */
const LINGER_MS = 5_000;
/** Native sidecars are on by default from Kubernetes 1.29. */
const FIRST_NATIVE_MINOR = 29;

export interface WebhookOptions {
  readonly api: Api;
  readonly clock: Clock;
  readonly log: Log;
  readonly defaults: Choices;
}

export class Webhook {
  readonly reviews: SecureServer;
  /** Probes and metrics. */
  readonly monitoring: Server;
  private readonly metrics = new WebhookMetrics();
  private readonly keeper: CertificateKeeper;
  private readonly pods: PodWatch;
  private readonly ended = new AbortController();
  private isClassic?: boolean;
  private isStopping = false;

  constructor(private readonly options: WebhookOptions) {
    this.reviews = createReviewServer({
      answer: (body, path) => this.answer(body, path),
      isStopping: () => this.isStopping,
    });
    this.monitoring = createServer(({ url }, response) => {
      if (url === '/metrics') {
        const { served } = this.keeper;
        void this.metrics
          .render({
            unprotected: this.pods.unprotected,
            certificateExpiresAt: served && expiryOf(served.cert),
          })
          .then((text) => response.setHeader('content-type', this.metrics.contentType).end(text));
      } else if (url === '/ready') response.writeHead(this.keeper.served ? 200 : 503).end();
      else response.writeHead(url === '/healthz' ? 200 : 404).end();
    });
    this.keeper = new CertificateKeeper({ ...options, serve: (pair) => this.reviews.setSecureContext(pair) });
    this.pods = new PodWatch({ ...options, metrics: this.metrics, signal: this.ended.signal });
  }

  start(): void {
    const { api, clock } = this.options;
    void this.pods.run();
    void this.repeat(
      'keep the certificate',
      () => (this.keeper.served ? RECONCILE_MS : FIRST_RECONCILE_MS),
      async () => {
        this.isClassic ??=
          parseInt((await api.json<{ minor: string }>('/version')).minor) < FIRST_NATIVE_MINOR;
        await this.keeper.reconcile();
      },
    );
    void this.repeat(
      'keep the verdicts',
      () => KEEP_EVERY_MS,
      () => {
        this.pods.sweep();
        return keepVerdicts(api, clock.epoch());
      },
    );
  }

  async stop(): Promise<void> {
    this.isStopping = true;
    await this.options.clock.sleep(LINGER_MS);
    this.ended.abort();
    await Promise.all(
      [this.reviews, this.monitoring].map((server) => new Promise((done) => server.close(done))),
    );
  }

  private answer(body: string, path: string): Promise<object | undefined> {
    const { api, log, defaults } = this.options;
    return review(body, {
      defaults: { classic: `${this.isClassic}`, ...defaults },
      // A patch may quote a ConfigMap, which a stranger must not learn by asking for one.
      surroundingsOf: async (pod) =>
        this.keeper.isApiServersPath(path) ? configMapsOf(api, pod) : undefined,
      count: (result) => this.metrics.countReview(result),
      log,
    });
  }

  private async repeat(what: string, pauseMs: () => number, work: () => Promise<void>): Promise<void> {
    const { clock, log } = this.options;
    for (const { signal } = this.ended; !signal.aborted; await clock.sleep(pauseMs(), signal)) {
      await work().catch((error: unknown) => {
        // In a conflict, another replica has done the work.
        if (statusOf(error) !== 409) log.error({ error: messageOf(error) }, `cannot ${what}`);
      });
    }
  }
}
