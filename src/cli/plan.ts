import type { Command } from 'commander';
import { hostPort } from '../address.ts';
import { seconds } from '../duration.ts';
import type { Plan } from '../server/routes.ts';
import { printableLine } from '../text.ts';
import { askSidecar, clientCommand, type ClientFlags } from './sidecar-client.ts';
import { table } from './table.ts';

export function command(): Command {
  return clientCommand('plan', 'show what a shutdown would do now, changing nothing').action(
    async (flags: ClientFlags) => {
      const plan = await askSidecar<Plan>('/plan', flags);
      console.log(flags.json ? JSON.stringify(plan, null, 2) : describe(plan));
    },
  );
}

function describe({ registrations, callers, nacos, ...plan }: Plan): string {
  const registrationRows = registrations.map(({ namespace, group, service, cluster, ip, port, enabled }) => [
    namespace,
    group,
    service,
    cluster,
    hostPort(ip, port),
    enabled ? 'yes' : 'no',
  ]);
  const callerRows = callers.map(({ address, agent = '', holdMs, reason }) => [
    address,
    agent,
    seconds(holdMs),
    reason,
  ]);
  const [longest] = callers;
  const lines = [
    `State: ${plan.state}${plan.admitted ? '' : `, out of Nacos (${plan.reason})`}. Nacos ${nacos.version ?? 'version unknown'}: ${nacos.access}.`,
    registrations.length > 0
      ? table(['Namespace', 'Group', 'Service', 'Cluster', 'Address', 'Enabled'], registrationRows)
      : 'No registrations.',
    callers.length > 0 ? table(['Caller', 'Agent', 'Hold', 'Why'], callerRows) : 'No callers.',
    `A hook would be held ${seconds(plan.heldMs)} of the ${seconds(plan.budgetMs)} that the grace period leaves. ` +
      `Outcome: ${plan.outcome}.`,
    ...(longest?.advice
      ? [printableLine(`To shorten the hold of ${longest.address}, ${longest.advice}.`)]
      : []),
    ...plan.warnings.map((warning) => printableLine(`Warning: ${warning}.`)),
  ];
  return lines.join('\n');
}
