import { fileURLToPath } from 'node:url';
import { Child } from '../lab/process.ts';
import type { Deployment } from './pod.ts';

export const REQUESTS_PER_SECOND = 50;

const SCRIPT = fileURLToPath(new URL('caller-process.ts', import.meta.url));

export interface Caller {
  /** The requests lost so far: those to these pods, or all. */
  lost(pods?: readonly { host: string }[]): number;
  /** Resolves with the number of requests sent, once each has ended. */
  stop(): Promise<number>;
}

/** Resolves when it has begun to call the service. */
export async function startCaller({ operator, network, service }: Deployment): Promise<Caller> {
  const args = [
    operator.api.access.url,
    service,
    network.newPodAddress(),
    network.ackPort,
    REQUESTS_PER_SECOND,
  ];
  const child = new Child(process.execPath, ['--import', 'tsx', SCRIPT, ...args.map(String)]);
  await child.waitForLine(/^calling$/);
  return {
    lost(pods) {
      const starts = pods?.map(({ host }) => `lost ${host} `) ?? ['lost '];
      return child.lines.filter((line) => starts.some((start) => line.startsWith(start))).length;
    },
    async stop() {
      child.signal('SIGTERM');
      return Number((await child.waitForLine(/^sent \d+$/)).split(' ')[1]);
    },
  };
}
