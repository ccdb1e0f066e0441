// Calls the providers in turn, with no retries, from a list that it refreshes on a timer as Ribbon does.
import { Agent, createServer } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { sendOk } from '../../lab/http.ts';
import { startLoad } from '../../lab/load.ts';
import { connect, port, service } from './nacos.ts';

const CACHE_MS = 2000;
const REQUESTS_PER_SECOND = 20;
const REPORT_MS = 5000;

async function main() {
  process.on('SIGTERM', () => process.exit(0));
  const { client } = await connect();
  let pushed: string[] = [];
  let cached: string[] = [];
  await client.subscribe({ service }, (hosts) => (pushed = hosts.map((host) => `${host.ip}:${host.port}`)));
  while (pushed.length === 0) await sleep(100);
  cached = pushed;
  setInterval(() => (cached = pushed), CACHE_MS);

  const agent = new Agent({ keepAlive: true });
  const answers: Record<string, number> = {};
  const load = startLoad(REQUESTS_PER_SECOND, async (index) => {
    if (cached.length === 0) throw new Error('No provider is listed');
    const provider = await sendOk(`http://${cached[index % cached.length]}/`, { agent });
    answers[provider] = (answers[provider] ?? 0) + 1;
  });

  setInterval(
    () => console.log(`sent ${load.sent}, lost ${load.lost}, calling ${cached.join(' ')}`),
    REPORT_MS,
  );
  createServer((_request, response) => {
    const { sent, lost, failures } = load;
    response.end(JSON.stringify({ sent, lost, calling: cached, answers, failures: failures.slice(-5) }));
  }).listen(port);
}

void main();
