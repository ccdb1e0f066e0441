import { Command } from 'commander';
import { canonicalIp } from '../address.ts';
import { systemClock as clock } from '../clock.ts';
import { messageOf } from '../errors.ts';
import type { Log } from '../model/ports.ts';
import { Locator } from '../nacos/locator.ts';
import { defaultGateways } from '../server/gateways.ts';
import { Metrics } from '../server/metrics.ts';
import { HttpNeighbours } from '../server/neighbours.ts';
import { ownPodUid } from '../server/pod-uid.ts';
import { routesFor } from '../server/routes.ts';
import { createSidecarServer } from '../server/server.ts';
import { leaveTerminationMessage } from '../server/termination-message.ts';
import { Trust } from '../server/trust.ts';
import { appOf } from '../settings/app.ts';
import { targetOf } from '../settings/nacos.ts';
import { policyOf } from '../settings/policy.ts';
import { secretOf } from '../settings/secrets.ts';
import { optionFor, readSettings, SETTING_NAMES, type Flags, type Settings } from '../settings/settings.ts';
import { appReportIn } from '../shared-dir/app-file.ts';
import { fillSharedDir, noteRelease } from '../shared-dir/fill.ts';
import { FileNotebook } from '../shared-dir/notebook.ts';
import { Sidecar } from '../sidecar/sidecar.ts';
import { Outgoing } from '../traffic/outgoing.ts';
import { ProbeSources } from '../traffic/probe-sources.ts';
import { SocketTraffic } from '../traffic/traffic.ts';
import { listen } from './listen.ts';
import { createLog } from './log.ts';
import { registryOf } from './serve-registry.ts';

const EXIT_INTERRUPTED = 130;
/** Lets the hook's answer leave before the process does. */
const FLUSH_MS = 50;

export function command(): Command {
  const serveCommand = new Command('serve').description('run the sidecar');
  for (const name of SETTING_NAMES) serveCommand.addOption(optionFor(name));
  return serveCommand
    .addHelpText('after', '\nEach flag is also a variable: --grace-period is PRESTOP_GRACE_PERIOD.')
    .action((flags: Flags) => serve(readSettings(flags, process.env)));
}

async function serve(settings: Settings): Promise<void> {
  const policy = policyOf(settings);
  const log = await createLog(settings.logLevel);
  const metrics = new Metrics();
  const { hostIp = [], ignorePeers = [], sharedDir } = settings;
  if (sharedDir !== undefined) fillSharedDir(sharedDir, settings);
  const hostAndGateways = [...hostIp, ...defaultGateways()];
  // On a shared address the gateway is a router, with real callers behind it and no kubelet.
  const nodeAddresses = policy.isShared ? hostIp : hostAndGateways;
  let { port } = settings.listen;

  const ownPort = (): number => port;
  const sources = new ProbeSources(policy, nodeAddresses, settings.probes?.all);
  const appReport = sharedDir === undefined ? () => undefined : appReportIn(sharedDir, log);
  const outgoing: Outgoing = new Outgoing(() => locator.grpcPorts, ownPort);
  const clues = { given: targetOf(settings), appReport, connections: () => outgoing.likelyNacos };
  const locator = new Locator(clues, clock, log);
  const traffic = new SocketTraffic({ policy, sources, outgoing, ignorePeers, ownPort, clock, log });
  const app = appOf(settings, policy, appReport, ({ localAddress = '', localPort = 0 }) => {
    traffic.excludeOwn(canonicalIp(localAddress) ?? '', localPort);
  });
  const registry = registryOf(settings, {
    policy,
    locator,
    appReport,
    listeningPorts: () => [...(traffic.listeners(Infinity)?.keys() ?? [])],
    onError: (error) => metrics.countError(error),
  });
  const neighbours = new HttpNeighbours(ownPort, policy.addresses);
  const owner = [policy.podName, policy.addresses[0], port, policy.appPorts[0]].filter(Boolean).join('-');
  const notebook = new FileNotebook(sharedDir, owner, log);
  const world = { policy, clock, registry, traffic, app, neighbours, notebook, log };
  const sidecar = new Sidecar(world, (report) => {
    metrics.countShutdown(report);
    leaveTerminationMessage(report, clock.epoch());
  });

  const trust = new Trust({
    nodeAddresses: hostAndGateways,
    ranges: settings.trust ?? [],
    token: secretOf(settings, 'token'),
  });
  const routes = routesFor(sidecar, metrics, {
    ownCacheMs: settings.ownCache,
    isShared: policy.isShared,
    ownId: neighbours.id,
    podUid: ownPodUid(),
    appReport,
    onProbe: (source) => sources.noteKubelet(source),
  });
  port = await listen(createSidecarServer(routes, trust, log), settings.listen);
  if (sharedDir !== undefined && port !== settings.listen.port)
    fillSharedDir(sharedDir, { ...settings, listen: { ...settings.listen, port } });

  process.on('exit', () => traffic.stop());
  handleSignals(sidecar, sharedDir, log);
  log.info({ port, addresses: policy.addresses }, 'listening');
  traffic.start();
  sidecar.start();
}

function handleSignals(sidecar: Sidecar, sharedDir: string | undefined, log: Log): void {
  let isStopping = false;
  function stop(signal: NodeJS.Signals): void {
    // A second Ctrl-C is a person who will not wait. A second SIGTERM is not.
    if (isStopping && signal === 'SIGINT') process.exit(EXIT_INTERRUPTED);
    if (isStopping) return;
    isStopping = true;
    log.info({ signal }, `${signal}: exiting once the app no longer needs the sidecar`);
    void sidecar
      .terminate()
      .then(() => sharedDir && noteRelease(sharedDir))
      .then(() => clock.sleep(FLUSH_MS))
      .then(() => process.exit(0));
  }
  process.on('SIGTERM', stop).on('SIGINT', stop);
  // A crash would drop the hook, and the kubelet would release the app at once.
  process.on('uncaughtException', (error) => log.error({ error: messageOf(error) }, 'unexpected error'));
}
