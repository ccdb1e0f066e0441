import { defineProject } from 'vitest/config';

export default defineProject({
  test: {
    name: 'containers',
    include: ['*.test.ts'],
    globalSetup: '../../lab/kubelet/setup.ts',
    sequence: { groupOrder: 4 },
    // More pods at once starve each other on two cores, until calls time out before any shutdown.
    maxConcurrency: 4,
    testTimeout: 600_000,
    hookTimeout: 600_000,
  },
});
