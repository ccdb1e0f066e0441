import { Argument, program } from 'commander';
import { ADMIN } from './accounts.ts';
import { LINES } from './build.ts';
import { startNacos } from './server.ts';

program
  .name('npm run lab:nacos --')
  .description('Runs a real Nacos for tests until SIGTERM or Ctrl-C')
  .addArgument(new Argument('<line>', 'the Nacos line').choices(LINES))
  .argument('[port]', 'the HTTP port', Number, 8848)
  .option('--host <address>', 'the only address to listen on', '127.0.0.1')
  .option('--auth', `demand a login (${ADMIN.username}, ${ADMIN.password})`)
  .option('--nodes <count>', 'cluster size; nodes are 10 ports apart', Number, 1)
  .option('--jar <file>', "a distribution's nacos-server.jar, to run another release of the line")
  .action(async (line, port, options) => {
    const nacos = await startNacos({ line, port, ...options });
    for (const signal of ['SIGTERM', 'SIGINT']) process.once(signal, () => void nacos.stop());
    console.log(`Nacos ${line} ready at ${nacos.nodes.map((node) => node.url).join(' ')}`);
  });

await program.parseAsync();
