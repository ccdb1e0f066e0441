import { setTimeout as sleep } from 'node:timers/promises';
import { Provider } from '../lab/scene/provider.ts';

export const READINESS_PATH = '/ready';

/** An app that opens its port before it can serve, as one does that first fills a cache. */
export class SlowApp extends Provider {
  #isWarm = false;

  /** Resolves once it has registered. By itself it registers as soon as it listens, as Spring Cloud does. */
  async boot(warmUpMs: number, mayRegister: () => Promise<unknown>): Promise<void> {
    this.actions['/'] = this.actions[READINESS_PATH] = () => {
      if (!this.#isWarm) throw new Error('still warming up');
    };
    await this.listen();
    void sleep(warmUpMs).then(() => (this.#isWarm = true));
    await mayRegister();
    await this.register();
  }
}
