import type { Command } from 'commander';
import type { Report } from '../sidecar/report.ts';
import { askSidecar, clientCommand, printReport, type ClientFlags } from './sidecar-client.ts';

export function command(): Command {
  // Exits with 0 whatever the outcome: a failed hook command would abort `compose stop`.
  return clientCommand('stop', 'run a shutdown, and return when the app is released').action(
    async (flags: ClientFlags) => printReport(await askSidecar<Report>('/prestop', flags), flags),
  );
}
