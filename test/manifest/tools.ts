import { spawnSync } from 'node:child_process';
import type { TestContext } from 'vitest';

/** Skips the test if the program is missing, except in CI, which has to run it. */
export function needTool({ skip }: Pick<TestContext, 'skip'>, name: string): void {
  if (!spawnSync(name, ['--help']).error) return;
  const why = `${name} is not on PATH: .ci/run shows where to get it`;
  if (process.env.CI === 'true') throw new Error(why);
  skip(why);
}
