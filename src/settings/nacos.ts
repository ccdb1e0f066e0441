import { isIpv6 } from '../address.ts';
import { systemClock } from '../clock.ts';
import type { RegistryError } from '../model/ports.ts';
import type { Credentials } from '../nacos/auth.ts';
import { Cluster, type Target } from '../nacos/cluster.ts';
import type { Scope } from '../nacos/scope.ts';
import { UsageError } from './parse.ts';
import { readText, secretOf } from './secrets.ts';
import { flagOf, variableOf, type Settings } from './settings.ts';

export function targetOf(settings: Settings): Target {
  if (settings.nacos === undefined && !settings.callerOnly && settings.sharedDir === undefined) {
    throw new UsageError('--nacos is required: give the servers that the app uses, such as nacos:8848');
  }
  return { servers: settings.nacos ?? [], credentials: credentialsOf(settings) };
}

export function clusterOf(
  settings: Settings,
  target: () => Target,
  onError: (error: RegistryError) => void = () => {},
): Cluster {
  const ca = settings.caFile && readText(settings.caFile, '--ca-file');
  if (ca?.includes('-----BEGIN CERTIFICATE-----') === false) {
    throw new UsageError('--ca-file holds no PEM certificate: convert it with `openssl x509 -outform pem`');
  }
  return new Cluster({
    target,
    ca,
    prefersIpv6: settings.ip?.every(isIpv6) ?? false,
    clock: systemClock,
    onError,
  });
}

export function scopeOf({ namespace, group, service }: Settings): Scope {
  return { namespaces: namespace, groups: group, services: service };
}

function credentialsOf(settings: Settings): Credentials {
  function pair(
    name: 'username' | 'accessKey',
    secretName: 'password' | 'secretKey',
  ): readonly [string, () => string] | undefined {
    const [id, secret] = [settings[name], secretOf(settings, secretName)];
    if (id !== undefined && secret !== undefined) return [id, secret];
    if (id === undefined && secret === undefined) return undefined;
    throw new UsageError(
      `${flagOf(name)} and ${variableOf(secretName)} (or ${flagOf(secretName)}-file) go together: set both`,
    );
  }
  const [user, key] = [pair('username', 'password'), pair('accessKey', 'secretKey')];
  return {
    user: user && { name: user[0], password: user[1] },
    accessKey: key && { id: key[0], secret: key[1] },
  };
}
