import { setTimeout as sleep } from 'node:timers/promises';
import { program } from 'commander';
import { nacosUrl } from '../src/settings/parse.ts';
import type { NacosAccess } from '../lab/clients/naming.ts';
import { Operator } from '../lab/clients/operator.ts';
import { Sidecar } from '../lab/sidecar.ts';
import { startStandIn } from '../lab/standin/server.ts';
import { unique } from '../lab/unique.ts';
import { until } from '../lab/wait.ts';
import { startCaller, startProvider, type Provider } from './cast.ts';
import { callInTurn, REQUESTS_PER_SECOND, stopUnderLoad } from './round.ts';
import { timeline } from './timeline.ts';

/** Spring Cloud LoadBalancer's is 35 s, too long to watch. */
const CACHE_SECONDS = 3;
const SLEEP_SECONDS = 2 * CACHE_SECONDS;
/** The `nacos` package sends its first heartbeat after 10 s, and then one every 5 s as any running app does. */
const WARM_UP_SECONDS = 5;

async function findRegistry(address: string | undefined): Promise<Operator> {
  if (address === undefined) {
    console.log('Registry: a STAND-IN for Nacos 2.x. For a real server: npm run demo -- --nacos HOST:PORT');
    return Operator.connect(await startStandIn());
  }
  const { NACOS_USERNAME: username, NACOS_PASSWORD: password } = process.env;
  const operator = await Operator.connect({ url: nacosUrl(address).href, username, password });
  // The `nacos` package hides why a call failed, so the same call is tried here first.
  const { status } = await operator.api.call('GET', '/v1/ns/instance/list', { serviceName: 'demo' });
  if (status === 403) throw new Error('that server wants a login: set NACOS_USERNAME and NACOS_PASSWORD');
  if (status !== 200)
    throw new Error(`the demo's apps need the v1 API, which answered ${status} (Nacos 3.2 has none)`);
  console.log(`Registry: Nacos ${operator.version ?? 'of an unknown version'} at ${operator.api.access.url}`);
  return operator;
}

async function startSidecar(nacos: NacosAccess, { ip, port, service }: Provider): Promise<Sidecar> {
  const flags = {
    nacos: nacos.url,
    username: nacos.username,
    service,
    ip,
    'app-port': port,
    'grace-period': '60s',
    'caller-cache': `${CACHE_SECONDS}s`,
  };
  const sidecar = await Sidecar.start(ip, 0, flags, { env: { PRESTOP_PASSWORD: nacos.password } });
  await sidecar.untilReady();
  return sidecar;
}

/** Whether the sidecar lost nothing. */
async function demo(address: string | undefined): Promise<boolean> {
  const operator = await findRegistry(address);
  const nacos = operator.api.access;
  const service = unique('nacos-prestop-demo');

  console.log('Starting three providers, two callers and one sidecar on 127.0.0.1');
  const providers = await Promise.all([1, 2, 3].map(() => startProvider(nacos, service)));
  const [plain, guarded, survivor] = providers;
  const sidecar = await startSidecar(nacos, guarded);
  const callers = await Promise.all([0, CACHE_SECONDS * 1000].map((ms) => startCaller(nacos, service, ms)));
  await until('the callers to find the providers', () =>
    callers.every((caller) => providers.every((provider) => caller.routesTo(provider))),
  );

  console.log(`Sending ${REQUESTS_PER_SECOND} requests a second, with no retries`);
  const warmUp = callInTurn(callers);
  await sleep(WARM_UP_SECONDS * 1000);
  const { lost, sent } = await warmUp.stop();
  console.log(`With nothing stopping, ${lost} of ${sent} requests failed`);

  const withSleep = await stopUnderLoad('DELETE and sleep', plain, callers, async (say) => {
    const { status } = await operator.delete(plain);
    say(`preStop deletes the instance (Nacos answers ${status}) and sleeps ${SLEEP_SECONDS} s`);
    await sleep(SLEEP_SECONDS * 1000);
  });

  const withSidecar = await stopUnderLoad('nacos-prestop', guarded, callers, async (say) => {
    say('preStop calls the sidecar, which disables the instance');
    const tellWhy = sidecar.untilState('holding').then(async () => {
      const [longest] = (await sidecar.plan()).callers;
      say(`Nacos confirms it. The sidecar holds for ${longest.holdMs / 1000} s: ${longest.reason}`);
    });
    const [{ outcome }] = await Promise.all([sidecar.hook(), tellWhy]);
    say(`the sidecar answers the hook: ${outcome}`);
  });

  await Promise.all([sidecar.child.stop(), survivor.child.stop()]);
  console.log(`\n${timeline([withSleep, withSidecar])}`);
  return withSidecar.lost === 0;
}

const options = program
  .name('npm run demo --')
  .description(
    'Stops one provider with "DELETE and sleep" and one with the sidecar, and counts failed requests',
  )
  .option('--nacos <server>', 'a real Nacos, up to 3.1. A login goes in NACOS_USERNAME and NACOS_PASSWORD')
  .parse()
  .opts();

// Exiting ends the children, and the `nacos` package's timers, which outlive its close().
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(1));
try {
  process.exit((await demo(options.nacos)) ? 0 : 1);
} catch (error) {
  program.error(`The demo could not run: ${(error as Error).message}`);
}
