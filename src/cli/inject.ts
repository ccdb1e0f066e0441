import { Option, type Command } from 'commander';
import { FROM_SECRET, optionsFrom, type InjectFlags } from '../manifest/flags.ts';
import { inject, type InjectResult } from '../manifest/inject.ts';
import { DEFAULT_IMAGE } from '../manifest/workload/sidecar.ts';
import { replaceFiles, STDIN } from '../manifest/yaml/files.ts';
import { jsonObjectStarts } from '../manifest/yaml/pieces.ts';
import { encodeAsUtf8, encodeLike } from '../manifest/yaml/source.ts';
import { UsageError } from '../settings/parse.ts';
import { bareFlagOf, optionFor, SETTING_NAMES } from '../settings/settings.ts';
import { printable } from '../text.ts';
import { addToList, manifestCommand } from './manifest-command.ts';

export function command(): Command {
  const injectCommand = manifestCommand<InjectFlags>('inject', (flags, files) => {
    if (flags.inPlace && files.includes(STDIN)) throw new UsageError('--in-place needs files, not stdin');
    const options = optionsFrom(flags);
    return async (sources) => {
      const { outputs, notes } = inject(sources, options);
      await (flags.inPlace ? writeInPlace(outputs) : print(outputs));
      console.error(printable(notes.join('\n')));
    };
  })
    .description('add the sidecar, its hook and a fitting grace period to Kubernetes manifests')
    .option('-i, --in-place', 'Rewrite the files, all or none, instead of printing them')
    .option('--image <image>', `The sidecar's image (default: ${DEFAULT_IMAGE})`)
    .option('--classic', 'An ordinary container, for Kubernetes before 1.29')
    .addOption(new Option('--native', 'Turn a classic sidecar into a native one').conflicts('classic'))
    .option('--workload <names>', 'Only these, even with no sign of Nacos: name or Kind/name', addToList)
    .option('--container <name>', "The app's container, where that is not clear")
    .option(
      '--hook <kind>',
      'exec (default): a helper in a shared volume. http: a plain httpGet, with no volume and no starter',
    )
    .option('--replace-hook', 'Replace an existing preStop hook')
    .option('--spring', "Set Spring Boot's graceful shutdown, with waits that fit --drain-time")
    .option('--starter', 'Attach the starter to a JVM (default)')
    .option('--no-starter', "Leave the app's JVM options alone")
    .option(
      '--short-caches',
      "Besides cutting the app's caches, declare that they are short for every service",
    )
    .option('--no-short-caches', "Leave the app's Ribbon and LoadBalancer caches as they are")
    .option(
      '--from-secret <setting=secret/key>',
      `Read from a Secret: ${FROM_SECRET.map(bareFlagOf).join(', ')}`,
      addToList,
    )
    .option('--remove', 'Take out all that inject put in')
    .optionsGroup("The sidecar's settings. inject works out those that it needs:");
  for (const name of SETTING_NAMES) {
    const option = optionFor(name);
    option.description = option.description.replace(/\. Required.*/, '');
    injectCommand.addOption(name === 'tokenFile' ? option.hideHelp() : option);
  }
  return injectCommand;
}

function writeInPlace(outputs: InjectResult['outputs']): Promise<void> {
  const changed = outputs.filter((output) => output.text !== output.source.text);
  return replaceFiles(
    changed.map((output) => ({ source: output.source, bytes: encodeLike(output.source, output.text) })),
  );
}

/** One input keeps its encoding. Several become one UTF-8 stream of documents. */
function print(outputs: InjectResult['outputs']): void {
  const encoded = outputs.map(({ source, text }) =>
    outputs.length === 1 ? encodeLike(source, text) : encodeAsUtf8(source, asDocuments(text)),
  );
  for (const bytes of encoded) process.stdout.write(bytes);
}

function asDocuments(text: string): string {
  return [0, ...jsonObjectStarts(text)]
    .map((start, index, starts) => text.slice(start, starts[index + 1]))
    .map((part) => `${/^---\s/.test(part) ? '' : '---\n'}${part}${part.endsWith('\n') ? '' : '\n'}`)
    .join('');
}
