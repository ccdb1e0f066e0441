import { expect, test } from 'vitest';
import { installFromConda } from '../../../lab/conda.ts';
import { ROOT } from '../../../lab/containers/command.ts';
import { run } from '../../../lab/process.ts';

test('actionlint, with shellcheck, finds nothing in the workflow', async () => {
  const bin = await installFromConda('actionlint', 'actionlint', 'shellcheck');
  const env = { PATH: `${bin}:${process.env.PATH}` };
  const result = await run('actionlint', ['.github/workflows/ci.yml'], { cwd: ROOT, env });
  expect(result).toMatchObject({ code: 0, output: '' });
});
