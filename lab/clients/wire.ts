import protobuf from 'protobufjs';

/** What Nacos sends over gRPC: a JSON body in an envelope that names its Java class. */
export interface Message {
  type: string;
  // oxlint-disable-next-line typescript/no-explicit-any -- its shape depends on `type`
  body: any;
  clientIp?: string;
  headers?: Record<string, string>;
}

const Envelope = protobuf
  .parse(
    `syntax = "proto3";
     message Head { string type = 3; map<string, string> headers = 7; string clientIp = 8; }
     message Body { bytes json = 2; }
     message Envelope { Head head = 2; Body body = 3; }`,
  )
  .root.lookupType('Envelope');

function encode({ body, ...head }: Message): Buffer {
  return Buffer.from(Envelope.encode({ head, body: { json: Buffer.from(JSON.stringify(body)) } }).finish());
}

function decode(bytes: Buffer): Message {
  const { head, body } = Envelope.toObject(Envelope.decode(bytes));
  return { ...head, body: JSON.parse(Buffer.from(body.json).toString()) };
}

const codec = {
  requestSerialize: encode,
  requestDeserialize: decode,
  responseSerialize: encode,
  responseDeserialize: decode,
};

export const grpcMethods = {
  request: { path: '/Request/request', requestStream: false, responseStream: false, ...codec },
  stream: { path: '/BiRequestStream/requestBiStream', requestStream: true, responseStream: true, ...codec },
};

export const GRPC_PORT_OFFSET = 1000;
