import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { compose, docker } from '../../lab/containers/engines.ts';
import { Caller, eventsIn } from './harness/demo.ts';
import { nacosService } from './harness/nacos-service.ts';

async function inspect(service: string) {
  return JSON.parse((await docker(['inspect', `nacos-prestop-${service}-1`])).stdout)[0];
}

async function ipOf(service: string): Promise<string> {
  return (await inspect(service)).NetworkSettings.Networks['nacos-prestop_default'].IPAddress;
}

test('compose stops and starts a provider, and then stops everything, without losing a request', async () => {
  const home = await mkdtemp(join(tmpdir(), 'compose-nacos-'));
  const override = JSON.stringify({ services: { nacos: await nacosService(home) } });
  const stack = (...args: string[]) => compose(['-f', '-', ...args], override);
  const reportsOf = async (sidecar: string) =>
    eventsIn((await stack('logs', '--no-log-prefix', sidecar)).stdout, 'shutdown');
  onTestFinished(async () => {
    await stack('down', '--volumes', '--timeout=0');
    await rm(home, { recursive: true });
  });

  await stack('up', '--detach');
  const [a, b] = await Promise.all([ipOf('sidecar-a'), ipOf('sidecar-b')]);
  const caller = new Caller('127.0.0.1');
  await caller.expectNoLossOn([a, b]);

  await stack('stop', 'provider-a');
  await caller.expectNoLossOn([b]);
  expect((await inspect('provider-a')).State).toMatchObject({ Status: 'exited', ExitCode: 0 });
  expect(await reportsOf('sidecar-a')).toMatchObject([{ outcome: 'clean' }]);

  await stack('start', 'provider-a');
  await caller.expectNoLossOn([a, b]);

  await stack('stop');
  for (const service of ['provider-a', 'sidecar-a', 'provider-b', 'sidecar-b']) {
    expect((await inspect(service)).State, service).toMatchObject({ Status: 'exited', ExitCode: 0 });
  }
  expect(await reportsOf('sidecar-b')).toMatchObject([{ outcome: 'clean' }]);
});
