import type { Knowledge } from '../knowledge.ts';

/** How long an app that takes calls may go without registering before it counts as one that never will. */
const REGISTER_MS = 30_000;
/** The same for an app that opens no port, which may still be starting. */
const PORTLESS_MS = 120_000;
const PORTLESS_WITH_NACOS_MS = 300_000;
const EXPLAIN_AFTER_MS = 10_000;

/** The sidecar's part in the pod's readiness. Once open, it stays open: Nacos never makes a pod unready. */
export class ReadyGate {
  private isOpen = false;
  private admittedSince?: number;
  private explained?: string;
  private readonly startedAt: number;

  constructor(private readonly known: Knowledge) {
    this.startedAt = known.world.clock.now();
  }

  get hasOpened(): boolean {
    return this.isOpen;
  }

  /** For a restarted sidecar whose pod has been ready. */
  open(): void {
    this.isOpen = true;
  }

  /** Undefined if the pod may be ready. */
  whyClosed(isAdmitted: boolean): string | undefined {
    if (this.isOpen) return undefined;
    const { clock, log } = this.known.world;
    this.admittedSince = isAdmitted ? (this.admittedSince ?? clock.now()) : undefined;
    const why = this.obstacle();
    this.isOpen = why === undefined;
    if (why !== undefined && why !== this.explained && clock.now() > this.startedAt + EXPLAIN_AFTER_MS) {
      log.info({ event: 'unready' }, `the pod is not ready: ${why}`);
      this.explained = why;
    }
    return why;
  }

  private obstacle(): string | undefined {
    const { registrations, restores, access, app, world } = this.known;
    const { policy, registry, clock, log } = world;
    if (policy.isCallerOnly || world.app.report()?.registers === false) return undefined;
    if (this.admittedSince === undefined) return 'the app is not ready, so it is kept out of Nacos';
    if (registrations.areShown && restores.instances.length === 0) return undefined;
    // With a wrong login the sidecar cannot tell, and the app is no worse off than without it.
    if (access.status === 'bad-login' || access.status === 'no-permission') return undefined;
    if (registry.isInUse && access.status !== 'ok')
      return 'Nacos cannot be reached, so callers could not find the app';
    if (restores.instances.length > 0) return 'the app is still disabled in Nacos';

    const portlessMs = registry.isInUse ? PORTLESS_WITH_NACOS_MS : PORTLESS_MS;
    // An app needs a moment to register once Nacos is back.
    const since = Math.max(this.admittedSince, app.since, access.okSince);
    if (clock.now() - since < (app.listens === 'no' ? portlessMs : REGISTER_MS))
      return 'the app has not registered in Nacos yet';
    const why = registry.isInUse
      ? "nothing is registered at the pod's address: set --caller-only if that is right, or else --registers-as"
      : 'the pod shows no use of Nacos: set --caller-only if that is right, or else --nacos';
    log.warn({ event: 'ready' }, `the pod is ready without a registration, since ${why}`);
    return undefined;
  }
}
