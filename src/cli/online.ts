import type { Command } from 'commander';
import type { PublicState } from '../sidecar/state.ts';
import { askSidecar, clientCommand, type ClientFlags } from './sidecar-client.ts';

export function command(): Command {
  return clientCommand('online', 'put a pod back that `offline` took out of Nacos').action(
    async (flags: ClientFlags) => {
      const state = await askSidecar<PublicState>('/online', flags, 'POST');
      const text = state.admitted
        ? 'The pod is going back into Nacos.'
        : 'The pod goes back into Nacos once its app is ready.';
      console.log(flags.json ? JSON.stringify(state, null, 2) : text);
    },
  );
}
