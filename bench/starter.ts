// What the attached starter costs an app: the same fat jar with and without it, taking turns.
import { readFile } from 'node:fs/promises';
import { Agent } from 'node:http';
import { fileURLToPath } from 'node:url';
import { GrpcClient } from '../lab/clients/grpc.ts';
import { sendOk } from '../lab/http.ts';
import { attachStarter } from '../lab/java-starter.ts';
import { APP_PORT, startApp, type JavaApp } from '../lab/java.ts';
import { startNacos } from '../lab/nacos/server.ts';
import { createPod, nodeIp } from '../lab/network.ts';
import { Child, run } from '../lab/process.ts';
import { progress } from './output.ts';
import { mean, standardError } from './statistics.ts';

const [measure = 'start', app = 'caller'] = process.argv.slice(2);
const TOTAL_MS = Number(process.env.BENCH_SECONDS ?? 300) * 1000;
/** The two apps take turns this often, so that both meet the same noise. */
const TURN_MS = 200;
const WARM_UP_TURNS = 15;
const TURNS = 30;
const CONNECTIONS = 16;
// What a JVM picks by itself in a small pod, with a heap that does not change size.
// With the optimising compiler, two JVMs of one app differ by more than the starter costs.
const jvmOptions = [
  '-XX:+UseSerialGC',
  '-Xms256m',
  '-Xmx256m',
  '-XX:+AlwaysPreTouch',
  '-XX:TieredStopAtLevel=1',
];

type Figures = Record<string, number>;
type Pair<T> = { without: T; attached: T };

const nacos = `${nodeIp()}:8848`;
const server = await startNacos({ line: '2', host: nodeIp(), port: 8848 });
const { env } = await attachStarter();
const properties = { 'spring.cloud.nacos.discovery.register-enabled': true };
const start = (isAttached: boolean) =>
  startApp(app, { nacos, isFatJar: true, jvmOptions, properties, env: isAttached ? env : {} });

/** Does something without and with the starter. Which comes first changes with `turn`. */
async function inTurn<T>(turn: number, work: (isAttached: boolean) => Promise<T>): Promise<Pair<T>> {
  if (turn % 2 === 0) return { without: await work(false), attached: await work(true) };
  return { attached: await work(true), without: await work(false) };
}

/** The means of each figure, and of its difference within a round. */
async function compare(runRound: (round: number) => Promise<Pair<Figures>>): Promise<object[]> {
  const pairs: Pair<Figures>[] = [];
  for (const endAt = Date.now() + TOTAL_MS; Date.now() < endAt;) {
    pairs.push(await runRound(pairs.length));
    progress(`Round ${pairs.length}`);
  }
  return Object.keys(pairs[0].without).map((figure) => {
    const differences = pairs.map(({ without, attached }) => attached[figure] - without[figure]);
    return {
      figure,
      rounds: pairs.length,
      without: +mean(pairs.map(({ without }) => without[figure])).toFixed(1),
      attached: +mean(pairs.map(({ attached }) => attached[figure])).toFixed(1),
      difference: +mean(differences).toFixed(1),
      twoStandardErrors: +(2 * standardError(differences)).toFixed(1),
    };
  });
}

const procOf = ({ child }: JavaApp, file: string) => readFile(`/proc/${child.pid}/${file}`, 'utf8');

async function cpuMs(started: JavaApp) {
  const [user, system] = (await procOf(started, 'stat')).split(' ').slice(13, 15).map(Number);
  return (user + system) * 10;
}

async function startUp(isAttached: boolean) {
  const startedAt = Date.now();
  const started = await start(isAttached);
  const figures = { startMs: started.times('ready')[0] - startedAt, startCpuMs: await cpuMs(started) };
  // Leaves out what the compiler has freed and the C library still holds, which varies by tens of MB.
  for (const command of ['GC.run', 'System.trim_native_heap'])
    await run('jcmd', [`${started.child.pid}`, command]);
  const heap = await run('jcmd', [`${started.child.pid}`, 'GC.class_histogram']);
  const residentKb = Number(/VmRSS:\s*(\d+)/.exec(await procOf(started, 'status'))![1]);
  await started.child.stop('SIGKILL');
  return {
    ...figures,
    residentMb: residentKb / 1024,
    liveHeapMb: Number(/Total\s+\d+\s+(\d+)/.exec(heap.output)![1]) / 2 ** 20,
  };
}

async function startProvider(): Promise<void> {
  const { ip, enter } = createPod();
  const script = fileURLToPath(new URL('../test/starter/provider.mjs', import.meta.url));
  await new Child(enter[0], [...enter.slice(1), process.execPath, script, ip, `${APP_PORT}`]).waitForLine(
    '@ready',
  );
  const client = await GrpcClient.connect({ url: `http://${nacos}/nacos` }, { clientIp: ip });
  await client.register({ service: 'provider', ip, port: APP_PORT });
}

const agent = new Agent({ keepAlive: true });

/** Each request enters the app, goes through its balancer to a provider that does nothing, and comes back. */
async function requestsPerSecond(target: JavaApp): Promise<number> {
  const startedAt = performance.now();
  let answered = 0;
  const keepCalling = async (): Promise<void> => {
    for (; performance.now() - startedAt < TURN_MS; answered++)
      await sendOk(`${target.url}/call/provider/hello`, { agent });
  };
  await Promise.all(Array.from({ length: CONNECTIONS }, keepCalling));
  return (answered * 1000) / (performance.now() - startedAt);
}

/** Each round has new JVMs, since one may be faster than another for its whole life. */
async function throughput(round: number): Promise<Pair<Figures>> {
  const apps = await inTurn(round, start);
  const turns: Pair<number>[] = [];
  for (let turn = 0; turn < WARM_UP_TURNS + TURNS; turn++)
    turns.push(
      await inTurn(turn, (isAttached) => requestsPerSecond(isAttached ? apps.attached : apps.without)),
    );
  await Promise.all(Object.values(apps).map(({ child }) => child.stop('SIGKILL')));
  const figuresOf = (side: keyof Pair<number>): Figures => ({
    requestsPerSecond: mean(turns.slice(WARM_UP_TURNS).map((turn) => turn[side])),
  });
  return { without: figuresOf('without'), attached: figuresOf('attached') };
}

if (measure !== 'start') await startProvider();
console.table(await compare(measure === 'start' ? (round) => inTurn(round, startUp) : throughput));
await server.stop();
process.exit();
