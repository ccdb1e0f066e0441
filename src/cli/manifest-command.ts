import { setFlagsFromString } from 'node:v8';
import { Command } from 'commander';
import { Refusal, UnreadableInput } from '../manifest/errors.ts';
import { readSources, STDIN } from '../manifest/yaml/files.ts';
import type { Source } from '../manifest/yaml/source.ts';
import { listOf, text, UsageError } from '../settings/parse.ts';
import { printable } from '../text.ts';

const EXIT_REFUSED = 1;
const EXIT_UNREADABLE = 2;
const LARGE_INPUT_BYTES = 5 * 2 ** 20;

/** What inject and check share: their input, and how they fail. */
export function manifestCommand<Options>(
  name: string,
  prepare: (options: Options, files: readonly string[]) => (sources: Source[]) => void | Promise<void>,
): Command {
  return new Command(name)
    .argument('[files...]', 'YAML or JSON files, directories, or - for stdin (the default)')
    .option('--exclude <names>', 'Leave these workloads out: name or Kind/name', addToList)
    .action(async (named: string[], options: Options) => {
      if (named.length === 0 && process.stdin.isTTY)
        throw new UsageError('name a file, or pipe manifests in');
      const files = named.length > 0 ? named : [STDIN];
      const run = prepare(options, files);
      // A reader such as `head` may leave early.
      process.stdout.on('error', (error: NodeJS.ErrnoException) => {
        if (error.code !== 'EPIPE') throw error;
      });
      try {
        const sources = await readSources(files);
        keepHeapSmallFor(sources);
        await run(sources);
      } catch (error) {
        if (!(error instanceof Refusal || error instanceof UnreadableInput)) throw error;
        console.error(printable(error.message) + (error instanceof Refusal ? '; nothing was written' : ''));
        process.exitCode = error instanceof Refusal ? EXIT_REFUSED : EXIT_UNREADABLE;
      }
    });
}

/** By default the heap may grow to four times what is in use. Collecting sooner costs time, so small inputs do not. */
function keepHeapSmallFor(sources: readonly Source[]): void {
  const size = sources.reduce((sum, { bytes }) => sum + bytes.length, 0);
  if (size > LARGE_INPUT_BYTES) setFlagsFromString('--heap-growing-percent=40');
}

/** For an option that takes a list, and may be given more than once. */
export function addToList(value: string, earlier: string[] = []): string[] {
  return [...earlier, ...listOf(text)(value)];
}
