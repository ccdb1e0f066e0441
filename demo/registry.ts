import { Operator } from '../lab/clients/operator.ts';
import { startStandIn } from '../lab/standin/server.ts';
import { nacosUrl } from '../src/settings/parse.ts';

/** The server at `address`, or else a stand-in. */
export async function findRegistry(address: string | undefined): Promise<Operator> {
  if (address === undefined) {
    console.log('Registry: a STAND-IN for Nacos 2.x. For a real server: npm run demo -- --nacos HOST:PORT');
    return Operator.connect(await startStandIn());
  }
  const { NACOS_USERNAME: username, NACOS_PASSWORD: password } = process.env;
  const operator = await Operator.connect({ url: nacosUrl(address).href, username, password });
  // The caller makes this call in another process, where its failure would show only as a timeout.
  const { status } = await operator.api.call('GET', '/v1/ns/instance/list', { serviceName: 'demo' });
  if (status === 403) throw new Error('that server wants a login: set NACOS_USERNAME and NACOS_PASSWORD');
  if (status !== 200)
    throw new Error(`the demo's caller needs the v1 API, which answered ${status} (Nacos 3.2 has none)`);
  console.log(`Registry: Nacos ${operator.version ?? 'of an unknown version'} at ${operator.api.access.url}`);
  return operator;
}
