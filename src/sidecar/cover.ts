/** Whether other instances would take the pod's calls if it left Nacos. */
import { DEFAULT_CLUSTER, toBatches } from '../model/names.ts';
import type { Batch, SiblingState } from '../model/ports.ts';
import type { Knowledge } from './knowledge.ts';

/** An app's services mostly have the same instances, and each is a request. */
export const MAX_SERVICES = 16;
const MAX_ASKED = 16;

/** `none`: it has no sidecar, or one that is too old to say. `silent`: no answer came in time. */
export type CountsOn = (sibling: SiblingState | 'none' | 'silent', address: string) => boolean;

export interface Cover {
  readonly batch: Batch;
  readonly isListed: boolean;
  readonly isCovered: boolean;
}

/** Rejects if Nacos does. */
export async function findCover(
  known: Knowledge,
  countsOn: CountsOn,
  batches: readonly Batch[] = batchesOf(known),
): Promise<Cover[]> {
  const answers = new Map<string, ReturnType<typeof ask>>();
  async function ask(address: string): Promise<boolean> {
    return countsOn(await known.world.neighbours.askSibling(address), address);
  }
  function askOnce(address: string): Promise<boolean> {
    const answer = answers.get(address) ?? ask(address);
    answers.set(address, answer);
    return answer;
  }
  return Promise.all(
    batches.slice(0, MAX_SERVICES).map(async (batch) => {
      const { listed, usable } = await known.look(batch);
      // Every pod asks the lowest addresses, so that those which stop together meet the one that stays.
      const asked = usable.toSorted().slice(0, MAX_ASKED).map(askOnce);
      const isCovered = await Promise.any(
        asked.map(async (each) => (await each) || Promise.reject(each)),
      ).catch(() => false);
      return { batch, isListed: listed.some(Boolean), isCovered };
    }),
  );
}

/** What is registered, or else what the app says that it will register. */
function batchesOf({ registrations, world }: Knowledge): Batch[] {
  if (registrations.all.length > 0) return toBatches(registrations.all);
  const [ip = ''] = world.policy.addresses;
  return toBatches(
    world.app.report()?.services.map((service) => ({ ip, port: 0, ...service, cluster: DEFAULT_CLUSTER })) ??
      [],
  );
}
