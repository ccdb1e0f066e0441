import { RegistryError, type Clock } from '../model/ports.ts';
import type { Api } from './api.ts';
import type { Auth } from './auth.ts';
import { apiFor, detectVersion } from './detect.ts';
import type { Connection, Send } from './transport.ts';

/** How long a node that gave no answer is passed over, while others do answer. */
const REST_MS = 3_000;
/** What a removed or moved API answers. */
const GONE_STATUSES = [404, 410, 501];

/** Resolves when the next request may be sent. */
export type Turn = () => Promise<void>;

/** One Nacos node and what is known about it. Nodes differ in version during an upgrade. */
export class Node {
  version?: string;
  private isVersionStale = true;
  private detecting?: Promise<string>;
  private restsUntil = -Infinity;

  constructor(
    readonly connection: Connection,
    private readonly auth: Auth,
    private readonly clock: Clock,
  ) {}

  get isResting(): boolean {
    return this.clock.now() < this.restsUntil;
  }

  rest(): void {
    this.restsUntil = this.clock.now() + REST_MS;
  }

  forgetVersion(): void {
    this.isVersionStale = true;
  }

  async use<T>(work: (api: Api) => Promise<T>, turn?: Turn): Promise<T> {
    let mayHaveChanged = false;
    const send: Send = async (request) => {
      await turn?.();
      const answer = await this.sendWithAuth(request);
      mayHaveChanged = GONE_STATUSES.includes(answer.status);
      return answer;
    };
    const version = await this.currentVersion();
    try {
      return await work(apiFor(version, send));
    } catch (error) {
      if (!mayHaveChanged || !(error instanceof RegistryError)) throw error;
      this.forgetVersion();
      if ((await this.currentVersion()) === version) throw error;
      return this.use(work, turn);
    }
  }

  private async currentVersion(): Promise<string> {
    if (!this.isVersionStale && this.version !== undefined) return this.version;
    this.detecting ??= detectVersion(this.send, this.sendWithAuth).finally(
      () => (this.detecting = undefined),
    );
    this.version = await this.detecting;
    this.isVersionStale = false;
    return this.version;
  }

  private readonly sendWithAuth: Send = (request) => this.auth.send(request, this.send);

  private readonly send: Send = (request) =>
    this.connection.send(request).catch((error: unknown) => {
      if (request.asksPeers) throw error;
      this.rest();
      // It may come back as another version.
      this.forgetVersion();
      throw error;
    });
}
