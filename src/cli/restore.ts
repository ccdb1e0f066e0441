import { Command } from 'commander';
import { hostPort } from '../address.ts';
import { systemClock } from '../clock.ts';
import { messageOf } from '../errors.ts';
import { clearLeftovers, findMarked, type Leftover } from '../nacos/leftovers.ts';
import { clusterOf, scopeOf, targetOf } from '../settings/nacos.ts';
import { optionFor, readSettings, type Flags, type SettingName } from '../settings/settings.ts';
import { table } from './table.ts';

const EXIT_FAILED = 1;
const TAKEN: readonly SettingName[] = [
  'nacos',
  'namespace',
  'group',
  'service',
  'username',
  'password',
  'passwordFile',
  'accessKey',
  'secretKey',
  'secretKeyFile',
  'caFile',
];

export function command(): Command {
  const restoreCommand = new Command('restore')
    .description('enable the instances that a sidecar disabled and could not restore')
    .option('--dry-run', 'only list them');
  for (const name of TAKEN) restoreCommand.addOption(optionFor(name));
  return restoreCommand.action(restore);
}

async function restore(flags: Flags & { readonly dryRun?: true }): Promise<void> {
  const settings = readSettings(flags, process.env);
  const target = targetOf({ ...settings, callerOnly: false, sharedDir: undefined });
  const cluster = clusterOf(settings, () => target);
  try {
    const marked = await findMarked(cluster, scopeOf(settings));
    const now = Date.now();
    const due = marked.filter((each) => whyLeft(each, now) === undefined);
    const action = flags.dryRun ? 'would be enabled' : 'enable';
    if (marked.length > 0) {
      const rows = marked.map((each) => [...describe(each), whyLeft(each, now) ?? action]);
      console.log(table(['Namespace', 'Group', 'Service', 'Address', 'Disabled by', 'At', 'Action'], rows));
    }
    if (!flags.dryRun) await clearLeftovers(cluster, due, systemClock);
    console.log(`${due.length} ${flags.dryRun ? 'to restore' : 'restored'}.`);
  } catch (error) {
    console.error(`nacos-prestop: ${messageOf(error)}`);
    process.exitCode = EXIT_FAILED;
  }
}

function whyLeft({ marker, instance }: Leftover, now: number): string | undefined {
  if (marker.until > now) return 'left: may be stopping';
  // A persistent instance stays registered after its app has gone.
  return instance.healthy ? undefined : 'left: unhealthy';
}

function describe({ instance, marker }: Leftover): string[] {
  const { namespace, group, service, ip, port } = instance;
  return [namespace, group, service, hostPort(ip, port), marker.by, new Date(marker.at).toJSON() ?? ''];
}
