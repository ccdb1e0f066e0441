import { access, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { test, type TestContext } from 'vitest';
import { GrpcClient } from '../../../lab/clients/grpc.ts';
import { Operator } from '../../../lab/clients/operator.ts';
import { command, ROOT } from '../../../lab/containers/command.ts';
import { sendOk } from '../../../lab/http.ts';
import { loopbackAlias } from '../../../lab/loopback.ts';
import { freePort, listen } from '../../../lab/ports.ts';
import { Child } from '../../../lab/process.ts';
import { startStandIn } from '../../../lab/standin/server.ts';
import { until } from '../../../lab/wait.ts';

const SOURCES: Record<string, (folder: string) => Promise<string>> = {
  'npm pack': async (folder) => {
    const { stdout } = await command('npm', ['pack', '--silent', '--pack-destination', folder]);
    return join(folder, stdout.trim());
  },
  'a git URL': async () => `git+${pathToFileURL(ROOT).href.replace(/\/$/, '')}`,
};

async function expectShutdown(program: string, cwd: string, { expect, onTestFinished }: TestContext) {
  const ip = loopbackAlias();
  const nacos = await startStandIn();
  const app = createServer();
  const instance = { service: 'orders', ip, port: await listen(app, ip) };
  const client = await GrpcClient.connect(nacos, { localAddress: ip });
  await client.register(instance);
  const operator = await Operator.connect(nacos);
  await until('the app to be listed', () => operator.isVisible(instance));

  const address = `${ip}:${await freePort(ip)}`;
  const flags = ['--nacos', nacos.url, '--ip', ip, '--listen', address, '--app-port', `${instance.port}`];
  const sidecar = new Child(program, ['serve', ...flags, '--grace-period', '90s'], { cwd });
  onTestFinished(() => {
    sidecar.signal('SIGKILL');
    for (const each of [client, app, nacos]) each.close();
  });
  await sidecar.waitForLine('"msg":"listening"');

  const report = JSON.parse(await sendOk(`http://${address}/prestop`, { timeoutMs: 90_000 }));
  expect(report).toMatchObject({ outcome: 'clean', registrationCount: 1 });
  expect(await operator.isVisible(instance)).toBe(false);
  app.close();
  client.close();
  expect(await sidecar.stop('SIGTERM', 90_000), sidecar.output).toEqual({ code: 0, signal: null });
}

test.concurrent.for(Object.keys(SOURCES))(
  'installed from %s, `serve` completes a shutdown and the caller library imports',
  async (source, context) => {
    const cwd = await mkdtemp(join(tmpdir(), 'installed-'));
    context.onTestFinished(() => rm(cwd, { recursive: true }));
    await writeFile(join(cwd, 'package.json'), '{"type": "module"}');
    const quickly = ['--prefer-offline', '--no-audit', '--no-fund'];
    await command('npm', ['install', ...quickly, await SOURCES[source](cwd)], { cwd });

    await expectShutdown(join(cwd, 'node_modules/.bin/nacos-prestop'), cwd, context);

    const listExports = "console.log(Object.keys(await import('nacos-prestop/caller')).join())";
    const { stdout } = await command('node', ['--input-type=module', '--eval', listExports], { cwd });
    context.expect(stdout.trim().split(',')).toContain('Caller');
    await access(join(cwd, 'node_modules/nacos-prestop/dist/types/caller/index.d.ts'));
  },
);
