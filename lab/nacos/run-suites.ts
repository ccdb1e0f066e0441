import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { Argument, program } from 'commander';
import type { NacosAccess } from '../clients/naming.ts';
import { hasLoopbackAliases, loopbackAlias } from '../loopback.ts';
import { LINES, VERSIONS } from './build.ts';
import { type NacosOptions, startNacos } from './server.ts';

// Below the range from which the kernel picks ports for outgoing connections.
const PORT = 21848;
const DEFAULT_SERVERS: Omit<NacosOptions, 'port'>[] = [
  { line: '1.4', auth: true },
  { line: '2' },
  { line: '3.2', auth: true },
];

async function suitesPass(access?: NacosAccess) {
  const { url, username, password } = access ?? {};
  const env = {
    ...process.env,
    ...(access && { NACOS_URL: url, NACOS_USERNAME: username, NACOS_PASSWORD: password }),
  };
  const [code] = await once(
    spawn('npx', ['vitest', 'run', '--project', 'nacos'], { env, stdio: 'inherit' }),
    'exit',
  );
  return code === 0;
}

async function failuresOn(servers: typeof DEFAULT_SERVERS) {
  const failures: string[] = [];
  for (const server of servers) {
    const name = `Nacos ${server.jar ?? VERSIONS[server.line]}, auth ${server.auth ? 'on' : 'off'}`;
    console.log(`\n== ${name}`);
    // An address of its own lets several runs share a machine.
    const host = (await hasLoopbackAliases()) ? loopbackAlias() : '127.0.0.1';
    const nacos = await startNacos({ ...server, host, port: PORT });
    if (!(await suitesPass(nacos.access).finally(() => nacos.stop()))) failures.push(name);
  }
  return failures;
}

program
  .name('npm run test:nacos --')
  .description('Runs the contract and shutdown suites on real servers, or on NACOS_URL if that is set')
  .addArgument(new Argument('[lines...]', 'default: 1.4 with auth, 2, and 3.2 with auth').choices(LINES))
  .option('--auth', 'demand a login on the given lines')
  .option('--jar <file>', "a distribution's nacos-server.jar, to test another release of the line")
  .action(async (lines, options) => {
    if (process.env.NACOS_URL) {
      process.exitCode = (await suitesPass()) ? 0 : 1;
      return;
    }
    if (options.jar && lines.length !== 1) program.error('--jar needs exactly one line, as in: 2 --jar FILE');
    const chosen = lines.length > 0 ? lines.map((line) => ({ line })) : DEFAULT_SERVERS;
    const failures = await failuresOn(chosen.map((server) => ({ ...server, ...options })));
    if (failures.length > 0) program.error(`Failed on: ${failures.join('; ')}`);
  });

await program.parseAsync();
