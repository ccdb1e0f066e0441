import {
  Server,
  ServerCredentials,
  type sendUnaryData,
  type ServerDuplexStream,
  type ServerUnaryCall,
} from '@grpc/grpc-js';
import { promisify } from 'node:util';
import type { Host } from '../clients/naming.ts';
import { grpcMethods, type Message } from '../clients/wire.ts';
import type { Auth } from './auth.ts';
import { serviceInfo, type Registry } from './registry.ts';

type Stream = ServerDuplexStream<Message, Message>;

interface Client {
  id: string;
  ip: string;
  agent: string;
  stream: Stream;
}

const success = (type: string, body = {}): Message => ({ type, body: { resultCode: 200, ...body } });
const failure = (errorCode: number, message: string): Message => ({
  type: 'ErrorResponse',
  body: { resultCode: 500, errorCode, message },
});

function handleNaming(registry: Registry, client: Client, { type, body }: Message): Message {
  const service = { namespace: body.namespace, group: body.groupName, service: body.serviceName };
  switch (type) {
    case 'InstanceRequest':
      if (body.type === 'registerInstance') registry.publish(client.id, service, [body.instance]);
      else registry.unpublish(client.id, service);
      return success('InstanceResponse', { type: body.type });
    case 'BatchInstanceRequest':
      registry.publish(client.id, service, body.instances);
      return success('BatchInstanceResponse', { type: body.type });
    case 'SubscribeServiceRequest': {
      const view = (hosts: Host[]) => ({ serviceInfo: serviceInfo(service, hosts, body.clusters) });
      const push = (hosts: Host[]) =>
        client.stream.write({ type: 'NotifySubscriberRequest', body: view(hosts) });
      registry.subscribe(client.id, service, { ip: client.ip, port: 0, agent: client.agent, push });
      return success('SubscribeServiceResponse', view(registry.read(service)));
    }
    default:
      return failure(302, `The stand-in does not handle ${type}`);
  }
}

export async function serveGrpc(registry: Registry, auth: Auth, address: string): Promise<Server> {
  const clientsByPeer = new Map<string, Client>();

  const answer = (peer: string, message: Message): Message => {
    if (message.type === 'ServerCheckRequest') return success('ServerCheckResponse', { connectionId: peer });
    const client = clientsByPeer.get(peer);
    if (!client) return failure(301, 'Connection is unregistered.');
    if (message.type === 'HealthCheckRequest') return success('HealthCheckResponse');
    const refusal = auth.refusal(message.headers?.accessToken);
    return refusal ? failure(403, refusal) : handleNaming(registry, client, message);
  };

  const accept = (stream: Stream) => {
    const peer = stream.getPeer();
    const id = `${Date.now()}_${peer.replace(/:(\d+)$/, '_$1')}`;
    const disconnect = () => {
      clientsByPeer.delete(peer);
      registry.disconnect(id);
    };
    stream.on('cancelled', disconnect).on('end', disconnect).on('error', disconnect);
    stream.on('data', ({ type, clientIp = '', body }: Message) => {
      if (type !== 'ConnectionSetupRequest') return;
      clientsByPeer.set(peer, { id, ip: clientIp, agent: body.clientVersion, stream });
      registry.clients.add(id);
    });
  };

  const server = new Server({ 'grpc.enable_channelz': 0 });
  server.addService(grpcMethods, {
    request: (call: ServerUnaryCall<Message, Message>, reply: sendUnaryData<Message>) =>
      reply(null, answer(call.getPeer(), call.request)),
    stream: accept,
  });
  await promisify(server.bindAsync.bind(server))(address, ServerCredentials.createInsecure());
  return server;
}
