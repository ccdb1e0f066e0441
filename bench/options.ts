import { InvalidArgumentError, Option } from 'commander';

type Named = readonly { id: string }[];

export const idsOf = (items: Named): string[] => items.map(({ id }) => id);

/** `--NAME ID...`, which runs only some of the items. */
export function onlyOption(name: string, items: Named): Option {
  return new Option(`--${name} <id...>`, `only these ${name}s`)
    .choices(idsOf(items))
    .default(idsOf(items), 'all');
}

export function parseCount(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError('Give a whole number, 1 or more.');
  return Number(text);
}
