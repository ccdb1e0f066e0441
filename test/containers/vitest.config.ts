import { defineProject } from 'vitest/config';

export default defineProject({
  test: {
    name: 'containers',
    include: ['*.test.ts'],
    globalSetup: '../../lab/kubelet/setup.ts',
    sequence: { groupOrder: 4 },
    // More tests at once starve each other on two slow cores, until holds run into their deadline.
    maxWorkers: 2,
    maxConcurrency: 3,
    testTimeout: 600_000,
    hookTimeout: 600_000,
  },
});
