import { isDeepStrictEqual } from 'node:util';
import pLimit from 'p-limit';
import { WRITE_LAG_MS, type Clock, type Instance, type Registration } from '../model/ports.ts';
import { detailOf, type Api } from './api.ts';
import type { Cluster } from './cluster.ts';
import { SPARE_CLUSTER, type Throwaway } from './throwaway.ts';

/** Nacos deletes an override 60 s after an instance at its address has left, and checks every 5 s. */
const EXPIRES_FROM_MS = 58_000;
export const EXPIRES_BY_MS = 66_000;
const SLOW_POLL_MS = 5_000;
const POLL_MS = 400;
/** An app that registers again stops the countdown, and nothing shows that. */
const ROUNDS = 2;

/**
 * Has Nacos delete the override of one live instance, for which there is no call. A throwaway instance comes
 * and goes at its address, which starts Nacos's countdown. That would delete a later write just as well, so it is
 * cancelled when anyone changes the instance.
 */
export class Expiry {
  private readonly oneAtATime = pLimit(1);
  private watching = new AbortController();
  private mayBeCounting = false;
  private mayHaveLeftThrowaway = false;

  constructor(
    private readonly registration: Registration,
    private readonly cluster: Cluster,
    private readonly clock: Clock,
    /** Is told why the override stays. */
    private readonly onFailure: (why: string) => void,
  ) {}

  /** `weight` is the override's. Resolves once the countdown runs, or has failed to start. */
  async start(weight: number): Promise<void> {
    const signal = this.takeOver();
    if (await this.tryCountdown(signal)) void this.watch(weight, signal);
  }

  /** Resolves once no countdown of ours runs, or that is given up. */
  cancel(): Promise<void> {
    return this.keepStopping(this.takeOver());
  }

  private takeOver(): AbortSignal {
    this.watching.abort();
    this.watching = new AbortController();
    return this.watching.signal;
  }

  private async watch(weight: number, signal: AbortSignal): Promise<void> {
    const { clock } = this;
    let metadata: Instance['metadata'] | undefined;
    const isChanged = (now: Instance | undefined): boolean =>
      now !== undefined &&
      (!now.enabled ||
        now.weight !== weight ||
        !isDeepStrictEqual(now.metadata, (metadata ??= now.metadata)));

    for (let round = 1; ; round++) {
      const startedAt = clock.now();
      const ageMs = (): number => clock.now() - startedAt;
      await clock.sleep(WRITE_LAG_MS, signal);
      while (!signal.aborted && ageMs() < EXPIRES_BY_MS && !isChanged(await this.read())) {
        await clock.sleep(Math.max(POLL_MS, Math.min(SLOW_POLL_MS, EXPIRES_FROM_MS - ageMs())), signal);
      }
      if (signal.aborted) return;
      const isCutShort = ageMs() < EXPIRES_FROM_MS;
      await this.keepStopping(signal);
      if (!isCutShort) await this.refreshLists(signal);
      if (isCutShort && !signal.aborted) this.onFailure('it was changed in the minute that this takes');
      if (isCutShort || round === ROUNDS) return;
      await clock.sleep(WRITE_LAG_MS, signal);
      const now = await this.read();
      if (!now || isChanged(now) || !(await this.tryCountdown(signal))) return;
    }
  }

  private async tryCountdown(signal: AbortSignal): Promise<boolean> {
    try {
      const hasBegun = await this.withThrowaway(signal, async (throwaway) => {
        this.mayBeCounting = true;
        await throwaway.register(this.registration);
        await throwaway.deregister(this.registration);
      });
      if (!hasBegun && !signal.aborted) this.onFailure('the app registers by HTTP');
      return hasBegun;
    } catch {
      this.onFailure('Nacos refused a call that this needs');
      void this.keepStopping(signal);
      return false;
    }
  }

  /** A registration stops the countdown, and one that is replaced starts none. */
  private async keepStopping(signal: AbortSignal): Promise<void> {
    const spare = { ...this.registration, cluster: SPARE_CLUSTER };
    const giveUpAt = this.clock.now() + EXPIRES_BY_MS;
    // A countdown that is being started must not be missed.
    await this.oneAtATime(() => {});
    for (
      let pauseMs = POLL_MS;
      this.mayBeCounting && !signal.aborted;
      pauseMs = Math.min(2 * pauseMs, SLOW_POLL_MS)
    ) {
      try {
        // Where the app has left, a throwaway would be listed in its place.
        if (!(await this.cluster.any((api) => detailOf(api, this.registration)))) return;
        await this.withThrowaway(signal, async (throwaway) => {
          await throwaway.register(this.registration);
          await throwaway.register(spare);
          await throwaway.deregister(spare);
          this.mayBeCounting = false;
        });
        return;
      } catch {
        if (this.clock.now() > giveUpAt) return;
        await this.clock.sleep(pauseMs, signal);
      }
    }
  }

  /**
   * The deletion changes no list, and a throwaway changes only one node's. An override reaches every node. This
   * one is in the spare cluster, and expires in turn.
   */
  private async refreshLists(signal: AbortSignal): Promise<void> {
    const spare = { ...this.registration, cluster: SPARE_CLUSTER };
    await this.withThrowaway(signal, async (throwaway, api) => {
      await api.put({ ...spare, enabled: false, healthy: false, ephemeral: true, weight: 1, metadata: {} });
      await throwaway.register(spare);
      await throwaway.deregister(spare);
    }).catch(() => this.onFailure('Nacos refused a call that this needs'));
  }

  /** False if the work was not done. */
  private withThrowaway(
    signal: AbortSignal,
    work: (throwaway: Throwaway, api: Api) => Promise<void>,
  ): Promise<boolean> {
    return this.oneAtATime(() =>
      this.cluster.any(async (api) => {
        const { throwaway } = api;
        if (signal.aborted || !throwaway) return false;
        if (!this.mayHaveLeftThrowaway && (await throwaway.isTaken(this.registration))) return false;
        this.mayHaveLeftThrowaway = true;
        await work(throwaway, api);
        this.mayHaveLeftThrowaway = false;
        return true;
      }),
    );
  }

  private read(): Promise<Instance | undefined> {
    return this.cluster.any((api) => detailOf(api, this.registration)).catch(() => undefined);
  }
}
