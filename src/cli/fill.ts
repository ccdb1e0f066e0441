import { Command } from 'commander';
import { UsageError } from '../settings/parse.ts';
import { optionFor, readSettings, type Flags } from '../settings/settings.ts';
import { fillSharedDir } from '../shared-dir/fill.ts';

export function command(): Command {
  return new Command('fill')
    .description('fill the shared folder and exit, for an app that may start before its sidecar')
    .addOption(optionFor('sharedDir'))
    .addOption(optionFor('listen'))
    .action((flags: Flags) => {
      const settings = readSettings(flags, process.env);
      if (settings.sharedDir === undefined)
        throw new UsageError('--shared-dir is required: give the folder that the app mounts too');
      fillSharedDir(settings.sharedDir, settings);
    });
}
