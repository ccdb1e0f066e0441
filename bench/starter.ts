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
import { median } from './statistics.ts';

const [measure = 'start', app = 'caller'] = process.argv.slice(2);
const ROUNDS = Number(process.env.RUNS ?? (measure === 'start' ? 8 : 30));
const WARM_UP_ROUNDS = 30;
const ROUND_MS = 1000;
const CONNECTIONS = 16;
// What a JVM picks by itself in a small pod, with a heap that does not change size.
const jvmOptions = ['-XX:+UseSerialGC', '-Xms256m', '-Xmx256m', '-XX:+AlwaysPreTouch'];

const nacos = `${nodeIp()}:8848`;
const server = await startNacos({ line: '2', host: nodeIp(), port: 8848 });
const { env } = await attachStarter();
const properties = { 'spring.cloud.nacos.discovery.register-enabled': true };
const start = (isAttached: boolean) =>
  startApp(app, { nacos, isFatJar: true, jvmOptions, properties, env: isAttached ? env : {} });

/** Prints the medians of each figure, and the median of the differences within a round. */
async function compare(rounds: number, sample: (isAttached: boolean) => Promise<Record<string, number>>) {
  const pairs = [];
  for (let round = 0; round < rounds; round++) {
    const isAttachedFirst = round % 2 === 0;
    const pair = [await sample(isAttachedFirst), await sample(!isAttachedFirst)];
    pairs.push(isAttachedFirst ? pair.reverse() : pair);
  }
  return Object.keys(pairs[0][0]).map((figure) => {
    const differences = pairs
      .map(([without, attached]) => attached[figure] - without[figure])
      .sort((a, b) => a - b);
    const row = {
      without: median(pairs.map(([without]) => without[figure])),
      attached: median(pairs.map(([, attached]) => attached[figure])),
      difference: median(differences),
      lowerQuartile: differences[Math.floor(rounds / 4)],
      upperQuartile: differences.at(-1 - Math.floor(rounds / 4)),
    };
    return {
      figure,
      ...Object.fromEntries(Object.entries(row).map(([name, value]) => [name, +value.toFixed(1)])),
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

/** Each request enters the app, goes through its balancer to a provider that does nothing, and comes back. */
async function throughput() {
  const { ip, enter } = createPod();
  const script = fileURLToPath(new URL('../test/starter/provider.mjs', import.meta.url));
  await new Child(enter[0], [...enter.slice(1), process.execPath, script, ip, `${APP_PORT}`]).waitForLine(
    '@ready',
  );
  const client = await GrpcClient.connect({ url: `http://${nacos}/nacos` }, { clientIp: ip });
  await client.register({ service: 'provider', ip, port: APP_PORT });
  const apps = [await start(false), await start(true)];
  const agent = new Agent({ keepAlive: true });

  const load = async (isAttached: boolean) => {
    const target = apps[Number(isAttached)];
    const cpuBefore = await cpuMs(target);
    const startedAt = performance.now();
    let answered = 0;
    const keepCalling = async () => {
      for (; performance.now() - startedAt < ROUND_MS; answered++)
        await sendOk(`${target.url}/call/provider/hello`, { agent });
    };
    await Promise.all(Array.from({ length: CONNECTIONS }, keepCalling));
    return {
      requestsPerSecond: (answered * 1000) / (performance.now() - startedAt),
      cpuMicrosPerRequest: (((await cpuMs(target)) - cpuBefore) * 1000) / answered,
    };
  };
  await compare(WARM_UP_ROUNDS, load);
  return compare(ROUNDS, load);
}

console.table(measure === 'start' ? await compare(ROUNDS, startUp) : await throughput());
await server.stop();
process.exit();
