import { lookup } from 'node:dns/promises';
import { hostname } from 'node:os';
import { GrpcClient } from '../../lab/clients/grpc.ts';

const { NACOS_SERVER_ADDR = 'nacos:8848', SERVICE = 'orders', PORT = '8080' } = process.env;

export const service = SERVICE;
export const port = Number(PORT);

export async function connect() {
  const { address: ip } = await lookup(hostname(), { family: 4 });
  const client = await GrpcClient.connect({ url: `http://${NACOS_SERVER_ADDR}/nacos` }, { clientIp: ip });
  return { client, ip };
}
