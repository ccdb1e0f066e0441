import { defineProject } from 'vitest/config';

export default defineProject({
  test: {
    name: 'nacos',
    globalSetup: './setup.ts',
    // After the unit tests, which would starve these tests' callers.
    sequence: { groupOrder: 3 },
    // The tests spend their time waiting out holds, so many run side by side.
    maxConcurrency: 40,
    // This includes the wait for a turn: see shutdown/machine.ts.
    testTimeout: 600_000,
    hookTimeout: 60_000,
    expect: { poll: { timeout: 30_000, interval: 100 } },
  },
});
