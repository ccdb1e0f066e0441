import { fileURLToPath } from 'node:url';
import { Caller } from '../lab/caller.ts';
import type { NacosAccess } from '../lab/clients/naming.ts';
import { connectPackageClient } from '../lab/clients/npm-package.ts';
import { Child } from '../lab/process.ts';

const IP = '127.0.0.1';

export type Provider = Awaited<ReturnType<typeof startProvider>>;
export type NamedCaller = Awaited<ReturnType<typeof startCaller>>;

export async function startProvider(nacos: NacosAccess, service: string) {
  const script = fileURLToPath(new URL('provider.ts', import.meta.url));
  const child = new Child(process.execPath, ['--import', 'tsx', script, nacos.url, service]);
  const port = Number(/\d+$/.exec(await child.waitForLine('registered on port')));
  return { child, service, ip: IP, port };
}

export async function startCaller(nacos: NacosAccess, service: string, cacheMs: number) {
  const caller = new Caller(IP, cacheMs);
  (await connectPackageClient(nacos)).subscribe(service, caller.update);
  const name = cacheMs > 0 ? `the caller with a ${cacheMs / 1000} s cache` : 'the caller with no cache';
  return Object.assign(caller, { name });
}
