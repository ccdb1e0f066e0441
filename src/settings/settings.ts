import { Option } from 'commander';
import { DEFAULT_SIDECAR_PORT } from '../address.ts';
import * as parse from './parse.ts';

export interface Setting<T> {
  readonly help: string;
  readonly parse: parse.Parser<T>;
  /** How the help shows the value. A switch has none. */
  readonly value?: string;
  readonly default?: string;
  /** Read from its variable only: a flag's value shows in process lists. */
  readonly secret?: true;
}

/** Every setting of `serve`. Flags, variables, the help and docs/settings.md all derive from this table. */
export const SETTINGS = {
  nacos: {
    value: 'servers',
    parse: parse.listOf(parse.nacosUrl),
    help: 'Nacos servers, as a:8848,b:8848 or as URLs with a context path. Required without --shared-dir',
  },
  gracePeriod: {
    value: 'duration',
    parse: parse.duration,
    help: "The pod's terminationGracePeriodSeconds, which it cannot learn by itself. Required",
  },
  drainTime: {
    value: 'duration',
    parse: parse.duration,
    default: '30s',
    help: "Time kept for all of the app's shutdown phases together",
  },
  ip: {
    value: 'addresses',
    parse: parse.listOf(parse.ip),
    help: "The pod's addresses, if not those of its interfaces",
  },
  hostIp: { value: 'addresses', parse: parse.listOf(parse.ip), help: "The node's addresses" },
  appPort: {
    value: 'ports',
    parse: parse.listOf(parse.port),
    help: "The app's ports. Required unless --host-ip shows that the pod has an address of its own",
  },
  registersAs: {
    value: 'hosts',
    parse: parse.listOf(parse.alias),
    help: "Where the app is registered, if not where it listens: a name of this pod, or the host's address and a published port",
  },
  probes: {
    value: 'probes',
    parse: parse.probes,
    help: "The pod's probes, to tell them from callers: PORT/PATH@PERIOD or exec@PERIOD each, or none",
  },
  sharedDir: {
    value: 'folder',
    parse: parse.text,
    help: 'Folder shared with the app: for the starter, the hook, and the notes from which a restarted sidecar carries on',
  },
  service: { value: 'names', parse: parse.listOf(parse.text), help: 'Touch only these services' },
  group: { value: 'names', parse: parse.listOf(parse.text), help: 'Touch only these groups' },
  namespace: { value: 'ids', parse: parse.listOf(parse.text), help: 'Touch only these namespaces' },
  callerOnly: { parse: parse.toggle, help: 'For a pod that calls others and registers nothing' },
  callerCache: {
    value: 'duration',
    parse: parse.duration,
    help: 'How long callers keep an instance list, for those that do not declare it',
  },
  ownCache: {
    value: 'duration',
    parse: parse.duration,
    help: "How long this pod's app keeps an instance list, declared on /caller",
  },
  ignorePeers: {
    value: 'ranges|names',
    parse: parse.listOf(parse.rangeOrName),
    help: 'Peers that need no hold and no silence unless they subscribe, such as a scraper',
  },
  quiet: {
    value: 'duration',
    parse: parse.duration,
    default: '1s',
    help: 'Silence from all callers that a release needs',
  },
  minHold: {
    value: 'duration',
    parse: parse.duration,
    default: '2s',
    help: 'Shortest hold, so that kube-proxy has dropped the endpoint',
  },
  replacementWait: {
    value: 'duration',
    parse: parse.duration,
    help: "Longest that a service's last instance waits for its replacement, if not as long as its hold still fits",
  },
  readinessUrl: {
    value: 'url',
    parse: parse.probeUrl,
    help: "The app's readiness check: http://, https:// or tcp://, or none. The host `pod` is the pod's address",
  },
  readinessHeaders: { value: 'json', parse: parse.headers, help: 'Headers of that check, as a JSON object' },
  readinessPeriod: {
    value: 'duration',
    parse: parse.duration,
    default: '10s',
    help: "That check's periodSeconds",
  },
  readinessTimeout: {
    value: 'duration',
    parse: parse.duration,
    default: '1s',
    help: "That check's timeoutSeconds",
  },
  readinessFailures: {
    value: 'count',
    parse: parse.count,
    default: '3',
    help: "That check's failureThreshold",
  },
  readinessSuccesses: {
    value: 'count',
    parse: parse.count,
    default: '1',
    help: "That check's successThreshold",
  },
  offlineUrl: { value: 'url', parse: parse.httpUrl, help: 'Call that makes the app deregister itself' },
  offlineBody: { value: 'json', parse: parse.json, help: 'Body of the offline call, which makes it a POST' },
  onlineUrl: {
    value: 'url',
    parse: parse.httpUrl,
    help: "Call that undoes the offline call if the app is not stopped. Known for Dubbo QoS and Spring's actuator",
  },
  onlineBody: { value: 'json', parse: parse.json, help: 'Body of the online call, which makes it a POST' },
  drainUrl: { value: 'url', parse: parse.httpUrl, help: 'POST that starts the drain at release' },
  drainBody: { value: 'json', parse: parse.json, help: 'Body of the drain call' },
  drainProcess: {
    value: 'name',
    parse: parse.text,
    help: 'Process to signal at release: its program, or one of its arguments such as app.jar',
  },
  drainSignal: {
    value: 'signal',
    parse: parse.signal,
    help: 'Signal for --drain-process, if not SIGTERM',
  },
  listen: {
    value: '[host:]port',
    parse: parse.endpoint,
    default: `${DEFAULT_SIDECAR_PORT}`,
    help: 'Where the sidecar listens. Callers are asked on the same port number',
  },
  trust: {
    value: 'ranges',
    parse: parse.listOf(parse.range),
    help: 'Who may call /prestop, /plan and /startup, besides loopback, the node and the gateway',
  },
  token: {
    secret: true,
    parse: parse.text,
    help: 'Bearer token that /prestop, /plan and /startup demand, in place of a trusted address',
  },
  tokenFile: { value: 'file', parse: parse.text, help: 'File that holds the token' },
  username: { value: 'name', parse: parse.text, help: 'Nacos user' },
  password: { secret: true, parse: parse.text, help: "The Nacos user's password" },
  passwordFile: {
    value: 'file',
    parse: parse.text,
    help: 'File that holds the password, read at each login',
  },
  accessKey: { value: 'id', parse: parse.text, help: 'Alibaba Cloud MSE access key id' },
  secretKey: { secret: true, parse: parse.text, help: 'The secret of that access key' },
  secretKeyFile: { value: 'file', parse: parse.text, help: 'File that holds the secret key' },
  caFile: { value: 'file', parse: parse.text, help: 'PEM certificates to trust for https:// servers' },
  logLevel: {
    value: 'level',
    parse: parse.oneOf('debug', 'info', 'warn', 'error'),
    default: 'info',
    help: 'debug, info, warn or error',
  },
} as const satisfies Record<string, Setting<unknown>>;

export type SettingName = keyof typeof SETTINGS;

/** Parsed values. Those with no default may be unset. */
export type Settings = {
  readonly [Name in SettingName]:
    | ReturnType<(typeof SETTINGS)[Name]['parse']>
    | ((typeof SETTINGS)[Name] extends { default: string } ? never : undefined);
};

/** What commander collected, by setting name. */
export type Flags = Readonly<Partial<Record<SettingName, string | true>>>;

export const SETTING_NAMES = Object.keys(SETTINGS) as SettingName[];

export function flagOf(name: SettingName): string {
  return `--${bareFlagOf(name)}`;
}

export function bareFlagOf(name: SettingName): string {
  return name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);
}

export function variableOf(name: SettingName): string {
  return `PRESTOP_${name.replace(/[A-Z]/g, '_$&').toUpperCase()}`;
}

export function optionFor(name: SettingName): Option {
  const setting: Setting<unknown> = SETTINGS[name];
  // Known but hidden, or commander would print the secret in its "unknown option" error.
  if (setting.secret) return new Option(`${flagOf(name)} <secret>`).hideHelp();
  const help = setting.default === undefined ? setting.help : `${setting.help} (default: ${setting.default})`;
  if (setting.value === undefined) return new Option(flagOf(name), help);
  const option = new Option(`${flagOf(name)} <${setting.value}>`, help);
  // The values of lists have plural names. Given twice, a list adds up.
  if (!setting.value.endsWith('s')) return option;
  return option.argParser((value: string, earlier?: string) => (earlier ? `${earlier},${value}` : value));
}

/** A flag outranks its variable. An empty value counts as unset, as templates often leave one. */
export function readSettings(flags: Flags, env: NodeJS.ProcessEnv): Settings {
  return Object.fromEntries(SETTING_NAMES.map((name) => [name, readSetting(name, flags, env)])) as Settings;
}

function readSetting<Name extends SettingName>(
  name: Name,
  flags: Flags,
  env: NodeJS.ProcessEnv,
): Settings[Name] {
  const setting: Setting<unknown> = SETTINGS[name];
  const flag = flags[name];
  if (setting.secret && flag !== undefined) {
    throw new parse.UsageError(
      `${flagOf(name)} would show in process lists: set ${variableOf(name)} or ${flagOf(name)}-file`,
    );
  }
  const typed = String(flag ?? env[variableOf(name)] ?? '');
  // Spaces may belong to a secret; the newline that `echo` adds does not.
  const value = (setting.secret ? typed.replace(/[\r\n]+$/, '') : typed.trim()) || setting.default;
  try {
    const parsed = value === undefined ? undefined : setting.parse(value);
    return (Array.isArray(parsed) && parsed.length === 0 ? undefined : parsed) as Settings[Name];
  } catch (error) {
    if (!(error instanceof parse.UsageError)) throw error;
    throw new parse.UsageError(`${flagOf(name)} (${variableOf(name)}) ${error.message}`);
  }
}
