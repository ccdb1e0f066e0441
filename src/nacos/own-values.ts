import { identify, registrationKey } from '../model/names.ts';
import type { Clock, Instance, Registration } from '../model/ports.ts';
import { within } from '../waiting.ts';
import type { Cluster } from './cluster.ts';
import { EXPIRES_BY_MS, Expiry } from './expiry.ts';

/** Each is read some thirty times a minute while its countdown runs. */
const MAX_EXPIRIES = 100;
/** How long a call about the countdown may delay a disable or an enable. */
const PATIENCE_MS = 1_000;
/** Releases after 3.2.4 are to keep an override while an instance is registered (alibaba/nacos#15691). */
const KNOWN_TO_EXPIRE = /^(2\.|3\.[01]\.|3\.2\.[0-4]\b)/;

/**
 * On Nacos 2+ our last write stays as an override, and hides the weight and `enabled` that the app registers.
 * This has it deleted for a new app where Nacos allows that, and keeps a warning where it does not.
 */
export class OwnValues {
  private readonly expiries = new Map<string, Expiry>();
  private readonly freed = new Map<string, { readonly weight: number; readonly at: number }>();
  private readonly pinned = new Map<string, { readonly service: string; readonly why: string }>();

  constructor(
    private readonly cluster: Cluster,
    private readonly clock: Clock,
  ) {}

  /** One for each reason. */
  get warnings(): string[] {
    const serviceByReason = new Map<string, string>();
    for (const { service, why } of this.pinned.values()) {
      if (!serviceByReason.has(why)) serviceByReason.set(why, service);
    }
    return Array.from(
      serviceByReason,
      ([why, service]) =>
        `Nacos ignores the weight and enabled=false that the app registers for ${service}, and keeps the values of ` +
        `the last restore (${why}): change them in the Nacos console`,
    );
  }

  /** `written` is the override. While that still disables, it also hides the throwaway. */
  async beforeEnable(written: Instance, isSameApp: boolean): Promise<void> {
    this.freed.delete(registrationKey(written));
    if (isSameApp) this.notePinned(written, "they may be an operator's, and the app has not restarted");
    else await within(this.clock, PATIENCE_MS, this.handOver(written));
  }

  async beforeDisable(registration: Registration): Promise<void> {
    const key = registrationKey(registration);
    this.freed.delete(key);
    this.pinned.delete(key);
    const expiry = this.expiries.get(key);
    if (expiry) await within(this.clock, PATIENCE_MS, expiry.cancel());
  }

  noteFreed(written: Instance): void {
    this.pinned.delete(registrationKey(written));
    if (!hasLabels(written))
      this.freed.set(registrationKey(written), { weight: written.weight, at: this.clock.now() });
  }

  /** An app that registers at a freed address inherits the override that freed it. */
  noteEnabled(instance: Instance): void {
    const key = registrationKey(instance);
    const freed = this.freed.get(key);
    this.freed.delete(key);
    if (!freed || instance.weight !== freed.weight) return;
    // Later, Nacos has deleted the override of the instance that left, unless that was in a batch.
    const isCertain = this.clock.now() - freed.at < EXPIRES_BY_MS;
    void this.handOver({ ...instance, metadata: {} }, isCertain);
  }

  private async handOver(written: Instance, hasOverride = true): Promise<void> {
    const key = registrationKey(written);
    if (!written.ephemeral) return this.notePinned(written, 'the instance is persistent');
    if (hasLabels(written)) return this.notePinned(written, "an operator's labels would go with them");
    if (!this.expiries.has(key) && this.expiries.size >= MAX_EXPIRIES) {
      return this.notePinned(written, `the app has more than ${MAX_EXPIRIES} registrations`);
    }
    this.pinned.delete(key);
    if (this.cluster.nodes.some(({ version }) => version && !KNOWN_TO_EXPIRE.test(version))) {
      this.notePinned(written, 'this Nacos release may not delete them');
    }
    const expiry =
      this.expiries.get(key) ??
      new Expiry(identify(written), this.cluster, this.clock, (why) => this.notePinned(written, why));
    this.expiries.set(key, expiry);
    await expiry.start(written.weight);
    if (!hasOverride) this.pinned.delete(key);
  }

  private notePinned(registration: Registration, why: string): void {
    this.pinned.set(registrationKey(registration), { service: registration.service, why });
  }
}

function hasLabels({ metadata }: Instance): boolean {
  return Object.keys(metadata).length > 0;
}
