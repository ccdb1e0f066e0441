import { format, resolveConfig } from 'prettier';
import { expect, test } from 'vitest';
import { flagOf, SETTING_NAMES, SETTINGS, variableOf } from '../../src/settings/settings.ts';

const PAGE = new URL('../../docs/settings.md', import.meta.url).pathname;

const INTRODUCTION = `
<!-- Generated from src/settings/settings.ts. Update it with: npx vitest run settings-page --update -->

# Settings

These are the settings of \`nacos-prestop serve\`. \`inject\` takes the same flags, \`restore\` those that say how to
reach Nacos, and \`plan\` and \`stop\` take \`--listen\` and the token.

- A flag outranks its variable, and an empty value counts as unset.
- Durations carry a unit: \`500ms\`, \`90s\`, \`1m30s\`. Lists are separated by commas.
- Secrets have no flag, since a flag's value shows in process lists.
- A server with no scheme gets port 8848, and one with no path gets \`/nacos\`.
- \`--caller-only\` needs none of the required settings.
- A bad setting stops start-up with exit code 2 and one line that names the fix. That includes a \`--grace-period\`
  that leaves less than 38 s after \`--drain-time\`, or less than \`--caller-cache\` and 1 s.
`;

function row(name) {
  const { secret, value, help, default: fallback } = SETTINGS[name];
  const flag = secret ? '' : `\`${flagOf(name)}${value ? ` <${value.replace('|', '\\|')}>` : ''}\``;
  return `| ${flag} | \`${variableOf(name)}\` | ${fallback ?? ''} | ${help} |`;
}

test('docs/settings.md lists the settings as they are declared', async () => {
  const table = ['| Flag | Variable | Default | Meaning |', '|-|-|-|-|', ...SETTING_NAMES.map(row)];
  const page = await format(`${INTRODUCTION}\n${table.join('\n')}`, {
    ...(await resolveConfig(PAGE)),
    filepath: PAGE,
  });
  await expect(page).toMatchFileSnapshot(PAGE);
});
