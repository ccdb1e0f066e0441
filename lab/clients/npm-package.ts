import nacos from 'nacos';
import { Socket } from 'node:dgram';
import { HttpApi } from './http-api.ts';
import type { NacosAccess } from './naming.ts';

const IP = '127.0.0.1';
const ignore = () => {};
const silentLogger = { debug: ignore, info: ignore, warn: ignore, error: ignore };

/** The `nacos` package binds its push socket on every interface. While `create` runs, it binds to `ip`. */
export function withUdpOn<T>(ip: string, create: () => T): T {
  // oxlint-disable-next-line typescript/unbound-method -- it is called with its socket below
  const bind = Socket.prototype.bind;
  Socket.prototype.bind = function (this: Socket) {
    return bind.call(this, { address: ip, port: 0, exclusive: true });
  };
  try {
    return create();
  } finally {
    Socket.prototype.bind = bind;
  }
}

/** Options that make the `nacos` package report the loopback address, log in, and keep the context path. */
function packageOptions(access: NacosAccess) {
  const api = new HttpApi(access, { agent: 'Nacos-Java-Client:v1.0.0' });
  const request = async (url: string, { method, data }: { method: string; data: Record<string, string> }) => {
    const path = new URL(url).pathname.replace(/^\/nacos/, '');
    const { status, body } = await api.call(method, path, {
      ...data,
      ...('clientIP' in data && { clientIP: IP }),
    });
    return { status, data: body };
  };
  return {
    serverList: new URL(access.url).host,
    namespace: 'public',
    logger: silentLogger,
    httpclient: { request },
  };
}

/** The naming client of the `nacos` package, confined to loopback. */
export async function connectPackageClient(access: NacosAccess) {
  const client = withUdpOn(IP, () => new nacos.NacosNamingClient(packageOptions(access)));
  await client.ready();
  return client;
}
