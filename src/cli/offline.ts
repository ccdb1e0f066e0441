import type { Command } from 'commander';
import type { Report } from '../sidecar/report.ts';
import { askSidecar, clientCommand, printReport, type ClientFlags } from './sidecar-client.ts';

const EXIT_STILL_CALLED = 1;

export function command(): Command {
  return clientCommand(
    'offline',
    'take the pod out of Nacos until `online`, and return when its callers have let go',
  ).action(async (flags: ClientFlags) => {
    const report = await askSidecar<Report>('/offline', flags, 'POST');
    printReport(report, flags, 'offline');
    if (report.outcome === 'deadline' || report.outcome === 'unconfirmed')
      process.exitCode = EXIT_STILL_CALLED;
  });
}
