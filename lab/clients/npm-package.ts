import { Socket } from 'node:dgram';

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
