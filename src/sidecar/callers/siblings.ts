import pLimit from 'p-limit';
import { serviceKey } from '../../model/names.ts';
import type { PollerList, ServiceId, World } from '../../model/ports.ts';
import type { Registrations } from '../registrations.ts';
import type { Poller, Pollers } from './pollers.ts';

/** Any one poller gives the full hold, so the latest few are enough, and a list fits a request's 2 KiB. */
const MAX_SHARED = 20;
/** In a larger service the lists spread from sibling to sibling. */
const MAX_ASKED = 64;
const ASKS_AT_ONCE = 32;
/** A sibling that stops with this pod leaves the view with it, and may be the only one to know a poller. */
const REMEMBER_MS = 30_000;

interface Question {
  readonly address: string;
  readonly service: ServiceId;
}

/** Swaps lists of pollers with the sidecars of the service's other instances. */
export class Siblings {
  private readonly byService = new Map<string, { service: ServiceId; seenAt: Map<string, number> }>();
  private readonly limit = pLimit(ASKS_AT_ONCE);
  private stalled: readonly Question[] = [];

  constructor(
    private readonly world: World,
    private readonly registrations: Registrations,
    private readonly pollers: Pollers,
    private readonly isWorthSharing: (poller: Poller) => boolean,
  ) {}

  note(service: ServiceId, addresses: readonly string[]): void {
    const now = this.world.clock.now();
    const seenAt = this.byService.get(serviceKey(service))?.seenAt ?? new Map<string, number>();
    for (const [address, at] of seenAt) if (now - at > REMEMBER_MS) seenAt.delete(address);
    for (const address of addresses) seenAt.set(address, now);
    if (seenAt.size === 0) this.byService.delete(serviceKey(service));
    else this.byService.set(serviceKey(service), { service, seenAt });
  }

  async swap(): Promise<void> {
    // Traffic tells ports apart, not services, so one question to a sibling serves all services on a port.
    const questions = new Map<string, Question & { order: number }>();
    for (const { service, seenAt } of this.byService.values()) {
      const ports = this.portsOf(service).join();
      for (const address of seenAt.keys())
        questions.set(`${address} ${ports}`, { address, service, order: Math.random() });
    }
    await this.ask([...questions.values()].sort((a, b) => a.order - b.order).slice(0, MAX_ASKED));
  }

  get doubt(): string | undefined {
    const [first] = this.stalled;
    return first && `the sidecar at ${first.address} is too slow to say which gateways call this service`;
  }

  askStalledAgain(): Promise<void> {
    return this.ask(this.stalled, true);
  }

  private async ask(questions: readonly Question[], isPatient = false): Promise<void> {
    const stalled: Question[] = [];
    await this.limit.map(questions, async ({ address, service }) => {
      const theirs = await this.world.neighbours.swapPollers(address, this.listFor(service), isPatient);
      if (theirs === 'stalled') stalled.push({ address, service });
      else if (theirs) this.learn({ ...service, pollers: theirs.pollers });
    });
    this.stalled = stalled;
  }

  /** A sibling's side of `swap`. */
  answer(theirs: PollerList): PollerList {
    const ours = this.listFor(theirs);
    this.learn(theirs);
    return ours;
  }

  private listFor({ namespace, group, service }: ServiceId): PollerList {
    const ports = new Set(this.portsOf({ namespace, group, service }, true));
    const now = this.world.clock.now();
    const pollers = this.pollers.all
      .filter((poller) => ports.has(poller.port) && this.isWorthSharing(poller))
      .sort((a, b) => b.at - a.at)
      .slice(0, MAX_SHARED)
      // Rounded up by more than a swap may take, so that a poller never grows younger on its way.
      .map(({ address, at }) => ({ address, agoMs: Math.ceil(now - at) + 1_000 }));
    return { namespace, group, service, pollers };
  }

  private learn(list: PollerList): void {
    const now = this.world.clock.now();
    const [port] = this.portsOf(list);
    if (port === undefined) return;
    for (const { address, agoMs } of list.pollers) this.pollers.note({ address, port, at: now - agoMs });
  }

  private portsOf(service: ServiceId, withMetadata = false): number[] {
    const { registrations } = this;
    return registrations
      .of(service)
      .flatMap((each) => (withMetadata ? registrations.portsOf(each) : registrations.localPorts(each)));
  }
}
