import { request, type RequestOptions } from 'node:https';
import { text } from 'node:stream/consumers';
import { ROOT } from '../containers/command.ts';
import { sendOk } from '../http.ts';
import { Child } from '../process.ts';
import { until } from '../wait.ts';
import type { SimulatedApi } from './api-server.ts';
import { WEBHOOK_HOST } from './objects.ts';

/** The built webhook as a process on loopback, once it is ready. */
export async function startWebhook(api: SimulatedApi, defaults = {}) {
  const child = new Child(process.execPath, [
    `${ROOT}/dist/main.js`,
    'webhook',
    `--kubeconfig=${api.kubeconfig}`,
    `--defaults=${JSON.stringify(defaults)}`,
    '--listen=127.0.0.1:0',
    '--metrics-listen=127.0.0.1:0',
  ]);
  const { port, metricsPort } = JSON.parse(await child.waitForLine('"msg":"listening"'));
  await until('the webhook', async () => (await sendOk(`http://127.0.0.1:${metricsPort}/ready`)) === '');

  /** Calls it as the API server would now: on the configuration's path, trusting only its bundle. */
  function call(body: string, options: RequestOptions = {}): Promise<{ status?: number; body: string }> {
    const { caBundle, service } = api.all('mutatingwebhookconfigurations')[0].webhooks[0].clientConfig;
    const trust = { ca: atob(caBundle), servername: WEBHOOK_HOST, path: service.path };
    return new Promise((resolve, reject) => {
      request({ host: '127.0.0.1', port, method: 'POST', agent: false, ...trust, ...options }, (response) =>
        text(response).then((answer) => resolve({ status: response.statusCode, body: answer }), reject),
      )
        .on('error', reject)
        .end(body);
    });
  }
  return { child, call, metrics: () => sendOk(`http://127.0.0.1:${metricsPort}/metrics`) };
}
