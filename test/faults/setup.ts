import type { TestProject } from 'vitest/node';
import type { NacosAccess } from '../../lab/clients/naming.ts';
import { Operator } from '../../lab/clients/operator.ts';
import { loopbackAlias } from '../../lab/loopback.ts';
import { type Line, LINES } from '../../lab/nacos/build.ts';
import { type Nacos, startNacos } from '../../lab/nacos/server.ts';

declare module 'vitest' {
  interface ProvidedContext {
    /** One server of each line, with auth on, for the tests that do it no harm. */
    servers: Record<Line, NacosAccess>;
  }
}

export const TEAM_NAMESPACE = 'team';

export default async function setup(project: TestProject) {
  const started: Nacos[] = [];
  const stop = async () => {
    await Promise.all(started.map((server) => server.stop()));
  };
  const servers = {} as Record<Line, NacosAccess>;
  const results = await Promise.allSettled(
    LINES.map(async (line) => {
      const server = await startNacos({ line, host: loopbackAlias(), port: 8848, auth: true });
      started.push(server);
      servers[line] = server.access;
      await (await Operator.connect(server.access)).createNamespace(TEAM_NAMESPACE);
    }),
  );
  const failure = results.find((result) => result.status === 'rejected');
  if (failure) {
    await stop();
    throw failure.reason;
  }
  project.provide('servers', servers);
  return stop;
}
