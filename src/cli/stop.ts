import type { Command } from 'commander';
import { summarize, type Report } from '../sidecar/report.ts';
import { askSidecar, clientCommand, type ClientFlags } from './sidecar-client.ts';
import { printableLine } from './table.ts';

export function command(): Command {
  // Exits with 0 whatever the outcome: a failed hook command would abort `compose stop`.
  return clientCommand('stop', 'run a shutdown, and return when the app is released').action(
    async (flags: ClientFlags) => {
      const report = await askSidecar<Report>('/prestop', flags);
      const lines = [summarize(report), ...report.warnings.map((warning) => `warning: ${warning}`)];
      console.log(flags.json ? JSON.stringify(report, null, 2) : lines.map(printableLine).join('\n'));
    },
  );
}
