import { systemClock as clock } from '../clock.ts';
import type { AppReport } from '../model/app-report.ts';
import { overdueMs } from '../model/grace-period.ts';
import type { Policy, Registry, RegistryError } from '../model/ports.ts';
import { Aliases } from '../nacos/aliases.ts';
import { Discovery } from '../nacos/discovery.ts';
import type { Locator } from '../nacos/locator.ts';
import { newMarker } from '../nacos/marker.ts';
import { NacosRegistry } from '../nacos/registry.ts';
import { servicesIn } from '../nacos/scope.ts';
import { clusterOf, scopeOf } from '../settings/nacos.ts';
import type { Settings } from '../settings/settings.ts';

export interface RegistryWiring {
  readonly policy: Policy;
  readonly locator: Locator;
  readonly appReport: () => AppReport | undefined;
  readonly listeningPorts: () => readonly number[];
  readonly onError: (error: RegistryError) => void;
}

export function registryOf(settings: Settings, wiring: RegistryWiring): Registry {
  const { policy, locator, appReport, listeningPorts, onError } = wiring;
  const { addresses, appPorts, isShared, podName } = policy;
  const aliases = new Aliases(settings.registersAs ?? [], policy, settings.hostIp ?? [], clock);
  const scope = {
    ...scopeOf(settings),
    addresses,
    ports: isShared ? appPorts : undefined,
    aliases: () => aliases.own,
  };
  const hints = {
    ports: () => (appPorts.length > 0 ? appPorts : listeningPorts()),
    services: () => appReport()?.services ?? [],
    namespaces: () => appReport()?.registries.map(({ namespace }) => namespace) ?? [],
  };
  // With no namespace given, a refusal in the default one would say nothing about the app's.
  const [expectedService] = scope.namespaces ? servicesIn(scope, scope.services ?? ['nacos-prestop']) : [];
  return new NacosRegistry({
    cluster: clusterOf(settings, () => locator.target, onError),
    discovery: new Discovery(scope, hints, clock),
    locator,
    aliases,
    newMarker: (stamp) => newMarker(podName, overdueMs(policy), stamp),
    expectedService,
    clock,
  });
}
