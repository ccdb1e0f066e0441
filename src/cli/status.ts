import { Command } from 'commander';
import { Api, statusOf } from '../cluster/api.ts';
import { loadKubeconfig, type Whereabouts } from '../cluster/kubeconfig.ts';
import { keyOf } from '../cluster/pods.ts';
import { slowCallersOf, type SlowCaller } from '../cluster/status/callers.ts';
import { rowsOf, type Row } from '../cluster/status/rows.ts';
import { survey } from '../cluster/status/survey.ts';
import { groupBy } from '../collections.ts';
import { seconds } from '../duration.ts';
import { messageOf } from '../errors.ts';
import { duration, UsageError } from '../settings/parse.ts';
import { printableLine } from '../text.ts';
import { table } from './table.ts';

const EXIT_LOSES = 1;
const EXIT_UNKNOWN = 3;
const MAX_CALLERS = 10;

interface StatusFlags extends Whereabouts {
  readonly namespace?: string;
  readonly json?: true;
  readonly timeout: string;
}

export function command(): Command {
  return new Command('status')
    .description("show which of a cluster's workloads are protected, and which callers make them wait")
    .option('-n, --namespace <name>', 'Only this namespace')
    .option('-A, --all-namespaces', 'All namespaces (default)')
    .option('--json', 'Print JSON')
    .option('--kubeconfig <file>', 'As for kubectl')
    .option('--context <name>', 'As for kubectl')
    .option('--timeout <duration>', "How long to wait for one pod's plan", '5s')
    .addHelpText(
      'after',
      '\nExits with 1 if requests would be lost, and with 3 if that is not known of some pod.',
    )
    .action(status);
}

async function status(flags: StatusFlags): Promise<void> {
  const api = new Api(loadKubeconfig(flags));
  const options = {
    namespace: flags.namespace?.trim() || undefined,
    timeoutMs: duration(flags.timeout.trim()),
    onProgress: progress(),
  };
  const found = await survey(api, options).catch((error: unknown) => {
    if (statusOf(error) === undefined) throw error;
    const fix = statusOf(error) === 404 ? '' : ': check that `kubectl get pods` works';
    throw new UsageError(printableLine(`${api.server}: ${messageOf(error)}${fix}`));
  });
  const workloads = rowsOf(found);
  const callers = slowCallersOf(found);
  const { notes } = found;
  console.log(
    flags.json ? JSON.stringify({ workloads, callers, notes }, null, 2) : describe(workloads, callers, notes),
  );
  if (workloads.some(({ losesRequests }) => losesRequests)) process.exitCode = EXIT_LOSES;
  else if (workloads.some(({ losesRequests }) => losesRequests === null)) process.exitCode = EXIT_UNKNOWN;
}

/** One line that is rewritten on a terminal, and a line every few seconds in a log. */
function progress(): (asked: number, total: number) => void {
  const { isTTY } = process.stderr;
  let shownAt = -Infinity;
  return (asked, total) => {
    if (asked === total && isTTY) process.stderr.write('\r\x1b[K');
    if (asked === total || performance.now() < shownAt + (isTTY ? 100 : 3_000)) return;
    shownAt = performance.now();
    const text = `Asking the sidecars: ${asked} of ${total}`;
    process.stderr.write(isTTY ? `\r${text}` : `${text}\n`);
  };
}

function describe(rows: readonly Row[], callers: readonly SlowCaller[], notes: readonly string[]): string {
  const count = (test: (row: Row) => boolean): number => rows.filter(test).length;
  const unknown = count(({ losesRequests }) => losesRequests === null);
  const head = ['Workload', 'Protected', 'Sidecar', 'Nacos', 'Hold', 'Out of Nacos', 'Drain', 'Recent stops'];
  const remarks = rows.flatMap((row) => remarksOn(row).map((remark) => `${keyOf(row)}: ${remark}`));
  const slow = callers
    .slice(0, MAX_CALLERS)
    .flatMap(({ caller, holdMs, totalMs, holds, reason, fix }) => [
      `${caller} holds ${holds.length === 1 ? holds[0] : `${holds.length} workloads`} for ${seconds(holdMs)} a pod, ` +
        `${seconds(totalMs)} in all: ${reason}`,
      ...(fix ? [`  Fix: ${fix}`] : []),
    ]);
  const more = callers.length > MAX_CALLERS ? [`--json lists ${callers.length - MAX_CALLERS} more.`] : [];
  const summary =
    `${count((row) => row.protected === 'yes')} of ${count((row) => row.protected !== 'not needed')} workloads are protected. ` +
    `${count(({ losesRequests }) => losesRequests === true)} would lose requests.` +
    (unknown > 0 ? ` Of ${unknown} that is not known.` : '');
  const paragraphs = [
    remarks,
    slow.length > 0 ? ['The callers that cost the most waiting:', ...slow, ...more] : [],
    [...notes.map((note) => `Note: ${note}.`), summary],
  ];
  return [
    rows.length > 0 ? table(head, rows.map(cellsOf)) : 'No workload shows a sign of Nacos.',
    ...paragraphs.filter(({ length }) => length > 0).map((lines) => lines.map(printableLine).join('\n')),
  ].join('\n\n');
}

function cellsOf(row: Row): string[] {
  const { protectedPods, pods, holdMs, fits, recent } = row;
  const lastHeldMs = recent[0]?.heldMs;
  return [
    keyOf(row),
    row.protected === 'partly' ? `${protectedPods} of ${pods} pods` : row.protected,
    row.versions.join(', '),
    row.nacos,
    holdMs !== undefined && `${seconds(holdMs)}, ${fits ? 'fits' : 'too long'}`,
    tally(row.out.map(({ reason }) => reason)),
    row.drain,
    tally(recent.map(({ outcome }) => outcome)) +
      (lastHeldMs === undefined ? '' : ` (last ${seconds(lastHeldMs)})`),
  ].map((cell) => cell || '-');
}

function remarksOn({ protected: protection, why, problems, recent }: Row): string[] {
  const bad = recent.find(({ outcome }) => outcome !== 'clean');
  return [
    ...(why ? [protection === 'not needed' ? why : `not protected: ${why}`] : []),
    ...problems,
    ...(bad ? [`at ${bad.at}: ${bad.message}`] : []),
  ];
}

function tally(words: readonly string[]): string {
  return Array.from(
    groupBy(words, (word) => word),
    ([word, { length }]) => `${length} ${word}`,
  ).join(', ');
}
