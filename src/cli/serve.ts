import { Command } from 'commander';
import { canonicalIp } from '../address.ts';
import { systemClock as clock } from '../clock.ts';
import { messageOf } from '../errors.ts';
import { Discovery } from '../nacos/discovery.ts';
import { newMarker } from '../nacos/marker.ts';
import { NacosRegistry } from '../nacos/registry.ts';
import { servicesIn } from '../nacos/scope.ts';
import { Metrics } from '../server/metrics.ts';
import { ownPodUid } from '../server/pod-uid.ts';
import { leaveTerminationMessage } from '../server/termination-message.ts';
import { routesFor } from '../server/routes.ts';
import { createSidecarServer } from '../server/server.ts';
import { defaultGateways, Trust } from '../server/trust.ts';
import { Sidecar } from '../sidecar/sidecar.ts';
import type { Log, Policy, Registry } from '../model/ports.ts';
import { overdueMs } from '../model/grace-period.ts';
import { Aliases } from '../nacos/aliases.ts';
import { fillSharedDir, noteRelease } from '../shared-dir/fill.ts';
import { FileNotebook, notesPath } from '../shared-dir/notebook.ts';
import { ProbeSources } from '../traffic/probe-sources.ts';
import { HttpNeighbours } from '../server/neighbours.ts';
import { SocketTraffic } from '../traffic/traffic.ts';
import { appOf } from '../settings/app.ts';
import { listen } from './listen.ts';
import { createLog } from './log.ts';
import { clusterOf, scopeOf } from '../settings/nacos.ts';
import { policyOf } from '../settings/policy.ts';
import { secretOf } from '../settings/secrets.ts';
import { optionFor, readSettings, SETTING_NAMES, type Flags, type Settings } from '../settings/settings.ts';

const EXIT_INTERRUPTED = 130;
/** Lets the hook's answer leave before the process does. */
const FLUSH_MS = 50;
const GRPC_PORT_OFFSET = 1_000;

export function command(): Command {
  const serveCommand = new Command('serve').description('run the sidecar');
  for (const name of SETTING_NAMES) serveCommand.addOption(optionFor(name));
  return serveCommand
    .addHelpText('after', '\nEach flag is also a variable: --grace-period is PRESTOP_GRACE_PERIOD.')
    .action((flags: Flags) => serve(readSettings(flags, process.env)));
}

async function serve(settings: Settings): Promise<void> {
  const policy = policyOf(settings);
  if (settings.sharedDir !== undefined) fillSharedDir(settings.sharedDir, settings);
  const log = await createLog(settings.logLevel);
  const metrics = new Metrics();
  const { hostIp = [], ignorePeers = [] } = settings;
  const hostAndGateways = [...hostIp, ...defaultGateways()];
  // On a shared address the gateway is a router, with real callers behind it and no kubelet.
  const nodeAddresses = policy.isShared ? hostIp : hostAndGateways;
  let { port } = settings.listen;

  const ownPort = (): number => port;
  const sources = new ProbeSources(policy, nodeAddresses, settings.probes?.all);
  const linkPorts = (): number[] => settings.nacos?.map(grpcPortOf) ?? [];
  const traffic = new SocketTraffic({ policy, sources, ignorePeers, linkPorts, ownPort, clock, log });
  const app = appOf(settings, ({ localAddress = '', localPort = 0 }) => {
    traffic.excludeOwn(canonicalIp(localAddress) ?? '', localPort);
  });
  const registry = registryOf(settings, policy, traffic, metrics);
  const neighbours = new HttpNeighbours(ownPort, policy.addresses);
  const owner = [policy.podName, policy.addresses[0], port, policy.appPorts[0]].filter(Boolean).join('-');
  const notebook = new FileNotebook(notesPath(settings.sharedDir, owner), log);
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
    onProbe: (source) => sources.noteKubelet(source),
  });
  port = await listen(createSidecarServer(routes, trust, log), settings.listen);

  process.on('exit', () => traffic.stop());
  handleSignals(sidecar, settings.sharedDir, log);
  log.info({ port, addresses: policy.addresses }, 'listening');
  traffic.start();
  sidecar.start();
}

function registryOf(settings: Settings, policy: Policy, traffic: SocketTraffic, metrics: Metrics): Registry {
  const { addresses, appPorts, isShared, podName } = policy;
  const aliases = new Aliases(settings.registersAs ?? [], policy, settings.hostIp ?? [], clock);
  const scope = {
    ...scopeOf(settings),
    addresses,
    ports: isShared ? appPorts : undefined,
    aliases: () => aliases.own,
  };
  const likelyPorts = (): readonly number[] =>
    appPorts.length > 0 ? appPorts : [...(traffic.listeners(Infinity)?.keys() ?? [])];
  // With no namespace given, a refusal in the default one would say nothing about the app's.
  const [expectedService] = scope.namespaces ? servicesIn(scope, scope.services ?? ['nacos-prestop']) : [];
  return new NacosRegistry({
    cluster: clusterOf(settings, (error) => metrics.countError(error)),
    discovery: new Discovery(scope, likelyPorts, clock),
    aliases,
    newMarker: (stamp) => newMarker(podName, overdueMs(policy), stamp),
    expectedService,
    clock,
  });
}

function grpcPortOf(server: URL): number {
  return Number(server.port) + GRPC_PORT_OFFSET;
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
