import type { TestProject } from 'vitest/node';
import { startStandIn } from '../../lab/standin/server.ts';

export default async function setup(project: TestProject) {
  const { NACOS_URL, NACOS_USERNAME: username, NACOS_PASSWORD: password } = process.env;
  if (NACOS_URL) {
    const url = new URL(NACOS_URL);
    const contextPath = url.pathname.replace(/\/$/, '') || '/nacos';
    project.provide('nacos', { url: url.origin + contextPath, username, password, real: true });
    return undefined;
  }
  const account = { username: 'operator', password: 'p@ss &=word/7f3a' };
  const standIn = await startStandIn({ account });
  project.provide('nacos', { url: standIn.url, ...account, real: false });
  return () => standIn.close();
}
