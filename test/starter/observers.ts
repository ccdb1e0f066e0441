import { expect } from 'vitest';
import { send } from '../../lab/http.ts';
import { APP_PORT } from '../../lab/java.ts';
import { extraAddress } from './scene.ts';

const PROBE = { 'user-agent': 'kube-probe/1.34' };
const SCRAPE = { 'user-agent': 'Prometheus/2.42.0' };

/** Checks that an app with the starter tells its scrapers and probes from its callers. */
export async function expectObservers(app) {
  const [kubelet, scraper, gateway, caller] = Array.from({ length: 4 }, extraAddress);
  const request = (localAddress: string, headers = {}) => send(`${app.url}/any`, { localAddress, headers });
  const expectListed = async (...addresses: string[]) =>
    expect((await app.told()).observers).toEqual(addresses.map((address) => ({ address, port: APP_PORT })));

  await request(caller);
  await request(caller, PROBE);
  await request(kubelet, PROBE);
  await request(scraper, SCRAPE);
  await request(gateway, PROBE);
  await expectListed(kubelet, scraper, gateway);

  // The socket's address counts, and not the one that the header names.
  await request(gateway, { 'x-forwarded-for': kubelet });
  await expectListed(kubelet, scraper);
  await request(scraper);
  await request(scraper, SCRAPE);
  await expectListed(kubelet);
}
