import { availableParallelism } from 'node:os';
import { defineProject } from 'vitest/config';

export default defineProject({
  test: {
    name: 'unit',
    include: ['**/*.test.ts', '../manifest/**/*.test.ts', '../cluster/**/*.test.ts'],
    // No file mocks a module, and loading the same modules for each one took a third of the time.
    isolate: false,
    // These tests have no callers to starve, so they take every core.
    maxWorkers: availableParallelism(),
  },
});
