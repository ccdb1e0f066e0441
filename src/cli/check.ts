import type { Command } from 'commander';
import { check } from '../manifest/check/check.ts';
import type { Audit } from '../manifest/check/check.ts';
import { RULES } from '../manifest/check/finding.ts';
import { printable } from '../manifest/plan/redact.ts';
import { oneOf } from '../settings/parse.ts';
import { addToList, manifestCommand } from './manifest-command.ts';

const EXIT_FINDINGS = 1;

interface CheckFlags {
  readonly json?: boolean;
  readonly ignore?: string[];
}

export function command(): Command {
  return manifestCommand<CheckFlags>('check', ({ json, ignore = [] }) => {
    const ignored = ignore.map(oneOf(...RULES));
    return (sources) => {
      const { workloads, findings, skipped } = check(sources);
      for (const line of skipped) console.error(printable(line));
      const audit = { workloads, findings: findings.filter(({ rule }) => !ignored.includes(rule)) };
      console.log(json ? JSON.stringify(audit, null, 2) : printable(asText(audit)));
      if (audit.findings.length > 0) process.exitCode = EXIT_FINDINGS;
    };
  })
    .description('audit the shutdown of the workloads in Kubernetes manifests, with or without the sidecar')
    .option('--json', 'Print the findings as JSON')
    .option('--ignore <rules>', 'Leave out the findings of these rules', addToList);
}

function asText({ workloads, findings }: Omit<Audit, 'skipped'>): string {
  const count = (number: number, noun: string): string => `${number} ${noun}${number === 1 ? '' : 's'}`;
  const lines = findings.map(
    ({ file, line, workload, rule, cause, fix }) =>
      `${file}:${line}: ${workload}: ${cause} [${rule}]\n  fix: ${fix}`,
  );
  return [...lines, `${count(findings.length, 'finding')} in ${count(workloads, 'workload')}`].join('\n');
}
