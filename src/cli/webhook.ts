import { Command } from 'commander';
import { systemClock as clock } from '../clock.ts';
import { checkDefaults } from '../cluster/admission/admit.ts';
import { tidy } from '../cluster/admission/annotations.ts';
import { Api } from '../cluster/api.ts';
import { loadKubeconfig } from '../cluster/kubeconfig.ts';
import { Webhook } from '../cluster/webhook.ts';
import { parseJson } from '../json.ts';
import { isFields } from '../manifest/values.ts';
import { endpoint, UsageError, type Endpoint } from '../settings/parse.ts';
import { optionFor, readSettings } from '../settings/settings.ts';
import { listen } from './listen.ts';
import { createLog } from './log.ts';

interface WebhookFlags {
  readonly defaults: string;
  readonly listen: Endpoint;
  readonly metricsListen: Endpoint;
  readonly logLevel?: string;
  readonly kubeconfig?: string;
}

export function command(): Command {
  return new Command('webhook')
    .description('add the sidecar to the new pods of labelled namespaces. k8s/chart runs it')
    .option('--defaults <json>', 'Values for the annotations that a pod does not set', '{}')
    .option('--listen <[host:]port>', 'Where the API server calls, over TLS', endpoint, { port: 8443 })
    .option('--metrics-listen <[host:]port>', 'Where probes and Prometheus call', endpoint, { port: 8080 })
    .option('--kubeconfig <file>', "In place of the pod's service account")
    .addOption(optionFor('logLevel'))
    .action(run);
}

async function run(flags: WebhookFlags): Promise<void> {
  const given = parseJson(flags.defaults);
  if (!isFields(given)) throw new UsageError('--defaults takes a JSON object, such as {"drain-time": "20s"}');
  const defaults = tidy(Object.entries(given));
  checkDefaults(defaults);
  const log = await createLog(readSettings({ logLevel: flags.logLevel }, process.env).logLevel);
  const webhook = new Webhook({ api: new Api(loadKubeconfig(flags)), clock, log, defaults });

  const port = await listen(webhook.reviews, flags.listen, '--listen');
  const metricsPort = await listen(webhook.monitoring, flags.metricsListen, '--metrics-listen').catch(
    (error: unknown) => {
      webhook.reviews.close();
      throw error;
    },
  );
  const stop = (): void => void webhook.stop().then(() => process.exit(0));
  process.once('SIGTERM', stop).once('SIGINT', stop);
  log.info({ port, metricsPort }, 'listening');
  webhook.start();
}
