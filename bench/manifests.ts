// Times inject and check through the command line: npm run bench:manifests
import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { loadavg } from 'node:os';
import { stringify } from 'yaml';
import { PROGRAM } from '../lab/sidecar.ts';
import { injected, objectsIn, pathTo } from '../test/manifest/support.ts';

const RUNS = 3;
const REPORT_USAGE = `data:text/javascript,process.on("exit",()=>console.error(JSON.stringify(process.resourceUsage())))`;

const example = readFileSync(pathTo('../../k8s/examples/app.yaml'), 'utf8');
const documents = (count: number) =>
  Array.from({ length: count }, (_, index) => example.replaceAll('orders', `orders-${index}`)).join('---\n');
const list = (count: number) => ({ apiVersion: 'v1', kind: 'List', items: objectsIn(documents(count)) });

function time(args: string[], input: string) {
  const started = performance.now();
  const command = ['--import', REPORT_USAGE, PROGRAM, ...args];
  const { status, stderr } = spawnSync(process.execPath, command, {
    input,
    encoding: 'utf8',
    maxBuffer: Infinity,
  });
  const wallMs = Math.round(performance.now() - started);
  if (status !== 0 && !(args[0] === 'check' && status === 1)) throw new Error(stderr.slice(-2000));
  const { userCPUTime, systemCPUTime, maxRSS } = JSON.parse(stderr.trimEnd().split('\n').at(-1)!);
  return {
    wallMs,
    cpuMs: Math.round((userCPUTime + systemCPUTime) / 1000),
    peakMiB: Math.round(maxRSS / 1024),
  };
}

const thousand = documents(1000);
const thousandInjected = injected(thousand);
const longList = stringify(list(5000));
const cases: [string, string[], string][] = [
  ['1 workload', ['inject'], example],
  ['1 workload', ['check'], example],
  ['1,000 documents', ['inject'], thousand],
  ['1,000 documents', ['check'], thousand],
  ['1,000 injected', ['inject'], thousandInjected],
  ['1,000 injected', ['inject', '--remove'], thousandInjected],
  ['1,000 injected', ['check'], thousandInjected],
  [
    '1,000 documents, each with its own Nacos',
    ['inject'],
    thousand.replace(/nacos\.nacos/g, (_, offset) => `nacos-${offset}`),
  ],
  ['JSON List of 1,000', ['inject'], JSON.stringify(list(1000), null, 4)],
  ['YAML List of 5,000', ['inject'], longList],
  ['YAML List of 5,000', ['check'], longList],
];

console.table(
  cases.map(([input, args, text]) => {
    const [best] = Array.from({ length: RUNS }, () => time(args, text)).sort((a, b) => a.wallMs - b.wallMs);
    return { input, command: args.join(' '), KiB: Math.round(text.length / 1024), ...best };
  }),
);
console.log(`best of ${RUNS}; load average ${loadavg()[0].toFixed(1)}`);
