import { hostPort, portOf } from '../address.ts';
import type { AppRegistry, AppReport } from '../model/app-report.ts';
import type { Clock, Log } from '../model/ports.ts';
import type { Credentials } from './auth.ts';
import type { Target } from './cluster.ts';
import { detectVersion } from './detect.ts';
import { Connection } from './transport.ts';

const GRPC_PORT_OFFSET = 1_000;
const RETRY_MS = 2_000;

export interface Clues {
  /** From the flags, which outrank the rest. */
  readonly given: Target;
  readonly appReport: () => AppReport | undefined;
  /** Where the pod connects to, on ports that look like Nacos's. */
  readonly connections: () => readonly { readonly address: string; readonly port: number }[];
}

/** Works out which Nacos to talk to: from the flags, the app's word, or the app's own connections. */
export class Locator {
  private found?: URL;
  private searching?: Promise<void>;
  private searchedAt = -Infinity;

  constructor(
    private readonly clues: Clues,
    private readonly clock: Clock,
    private readonly log: Log,
  ) {}

  get target(): Target {
    const { given } = this.clues;
    const told = this.told;
    const hasLogin = given.credentials.user !== undefined || given.credentials.accessKey !== undefined;
    const servers = given.servers.length > 0 ? given.servers : (told?.servers ?? []);
    // Whatever the app connects to may claim to be Nacos, so such a server gets no secret.
    if (servers.length === 0) return { servers: this.found ? [this.found] : [], credentials: {} };
    return { servers, credentials: hasLogin || !told ? given.credentials : credentialsOf(told) };
  }

  /** The pod uses Nacos or tries to, whether or not a server has answered. */
  get isInUse(): boolean {
    return this.target.servers.length > 0 || this.clues.connections().length > 0;
  }

  /** Where the app's clients keep their connections to these servers. */
  get grpcPorts(): number[] {
    return this.target.servers.map((server) => portOf(server) + GRPC_PORT_OFFSET);
  }

  /** Why a part of what the app registers is out of sight. */
  get doubt(): string | undefined {
    const servers = this.clues.appReport()?.registries.map((registry) => registry.servers.map(String)) ?? [];
    const [first = []] = servers;
    const isOther = (each: readonly string[]): boolean => !each.some((url) => first.includes(url));
    return servers.slice(1).some(isOther)
      ? 'the app registers in a second Nacos, which is not watched'
      : undefined;
  }

  async search(): Promise<void> {
    if (this.target.servers.length > 0 || this.clues.connections().length === 0) return;
    if (this.clock.now() - this.searchedAt > RETRY_MS)
      this.searching ??= this.tryConnections().finally(() => (this.searching = undefined));
    await this.searching;
  }

  private get told(): AppRegistry | undefined {
    const hosts = this.clues.given.servers.map(({ host }) => host);
    const registries = this.clues.appReport()?.registries ?? [];
    return (
      registries.find(({ servers }) => servers.some(({ host }) => hosts.includes(host))) ?? registries[0]
    );
  }

  private async tryConnections(): Promise<void> {
    const candidates = this.clues.connections().flatMap(({ address, port }) => {
      const ports = port > 8_848 ? [port - GRPC_PORT_OFFSET, port] : [port];
      return ports.map((each) => ({ address, url: new URL(`http://${hostPort(address, each)}/nacos`) }));
    });
    const identify = async ({ address, url }: (typeof candidates)[number]): Promise<URL> => {
      const { send } = new Connection(url, address, undefined);
      await detectVersion(send, send);
      return url;
    };
    this.found = await Promise.any(candidates.map(identify)).catch(() => undefined);
    this.searchedAt = this.clock.now();
    if (this.found) this.log.info({}, `the app is connected to Nacos at ${this.found.host}, so that is used`);
  }
}

function credentialsOf({ username, password, accessKey, secretKey }: AppRegistry): Credentials {
  return {
    user: username && password ? { name: username, password: () => password } : undefined,
    accessKey: accessKey && secretKey ? { id: accessKey, secret: () => secretKey } : undefined,
  };
}
