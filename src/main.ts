#!/usr/bin/env node
import { Command, CommanderError } from 'commander';
import manifest from '../package.json' with { type: 'json' };
import { useLeanRuntime } from './cli/lean-runtime.ts';
import { UsageError } from './settings/parse.ts';

const EXIT_USAGE = 2;

const COMMANDS: Record<string, () => Promise<{ command(): Command }>> = {
  serve: () => import('./cli/serve.ts'),
  plan: () => import('./cli/plan.ts'),
  stop: () => import('./cli/stop.ts'),
  offline: () => import('./cli/offline.ts'),
  online: () => import('./cli/online.ts'),
  restore: () => import('./cli/restore.ts'),
  fill: () => import('./cli/fill.ts'),
  inject: () => import('./cli/inject.ts'),
  check: () => import('./cli/check.ts'),
  webhook: () => import('./cli/webhook.ts'),
  status: () => import('./cli/status.ts'),
};

const program = new Command('nacos-prestop')
  .description(manifest.description)
  .version(manifest.version)
  .showSuggestionAfterError(false)
  .exitOverride();

// The manifest and cluster commands are the only ones that need speed more than memory.
if (!['inject', 'check', 'webhook', 'status'].includes(process.argv[2] ?? '')) useLeanRuntime();

// Only the command that runs is loaded. The help needs them all.
const named = Object.entries(COMMANDS).filter(([name]) => name === process.argv[2]);
for (const [, load] of named.length > 0 ? named : Object.entries(COMMANDS)) {
  program.addCommand((await load()).command().copyInheritedSettings(program));
}

try {
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? 0 : EXIT_USAGE;
  } else if (error instanceof UsageError) {
    console.error(`nacos-prestop: ${error.message}`);
    process.exitCode = EXIT_USAGE;
  } else {
    throw error;
  }
}
