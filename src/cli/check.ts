import type { Command } from 'commander';
import { check, type Audit } from '../manifest/check/check.ts';
import { RULES } from '../manifest/check/finding.ts';
import { namesFrom, type NameFlags } from '../manifest/flags.ts';
import { oneOf } from '../settings/parse.ts';
import { counted, printable } from '../text.ts';
import { addToList, manifestCommand } from './manifest-command.ts';

const EXIT_FINDINGS = 1;

interface CheckFlags extends NameFlags {
  readonly json?: boolean;
  readonly ignore?: string[];
}

export function command(): Command {
  return manifestCommand<CheckFlags>('check', ({ json, ignore = [], ...flags }) => {
    const names = namesFrom(flags);
    const ignored = ignore.map(oneOf(...RULES));
    return (sources) => {
      const { notes, findings, ...counts } = check(sources, names);
      for (const line of notes) console.error(printable(line));
      const audit = { ...counts, findings: findings.filter(({ rule }) => !ignored.includes(rule)) };
      console.log(json ? JSON.stringify(audit, null, 2) : printable(asText(audit)));
      if (audit.findings.length > 0) process.exitCode = EXIT_FINDINGS;
    };
  })
    .description('audit the shutdown of the workloads in Kubernetes manifests, with or without the sidecar')
    .option('--workload <names>', 'Only these, as Nacos apps even with no sign: name or Kind/name', addToList)
    .option('--json', 'Print the findings as JSON')
    .option('--ignore <rules>', 'Leave out the findings of these rules', addToList);
}

function asText({ workloads, nacosApps, withSidecar, findings }: Omit<Audit, 'notes'>): string {
  const lines = findings.map(
    ({ file, line, workload, rule, cause, fix }) =>
      `${file}:${line}: ${workload}: ${cause} [${rule}]\n  fix: ${fix}`,
  );
  const found = `${counted(findings.length, 'finding')} in ${counted(workloads, 'workload')}`;
  return [...lines, `${found}; ${withSidecar} of ${counted(nacosApps, 'Nacos app')} with the sidecar`].join(
    '\n',
  );
}
