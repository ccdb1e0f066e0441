import { Readable, pipeline } from 'node:stream';
import type { Fault } from '../../../lab/proxy.ts';

function answer(status: number, body: string, type = 'text/plain'): Fault {
  return (response) => response.writeHead(status, { 'content-type': type }).end(body);
}

function* endlessList() {
  yield '{"hosts":[';
  for (;;) yield '{"ip":"127.0.0.1"},'.repeat(4096);
}

export const noPermission = answer(403, 'authorization failed!');
export const noRaftLeader = answer(
  500,
  'caused: errCode: 500, errMsg: do metadata operation failed ;caused: The Raft Group [naming_instance_metadata] did not find the Leader node;',
);

/** What Nacos, or a proxy in front of it, may do in place of an answer. */
export const FAULTS: Record<string, Fault> = {
  '403': noPermission,
  '404': answer(
    404,
    '{"status":404,"error":"Not Found","message":"No message available"}',
    'application/json',
  ),
  '410': answer(410, 'Current API will be deprecated, please use API(s) `/v3/admin/ns` instead'),
  '500': noRaftLeader,
  '503': answer(503, 'server is DOWNnow, detailed error message: Optional[No leader for raft group]'),
  'an empty 200': answer(200, ''),
  'a page of HTML': answer(200, '<!doctype html><title>Sign in</title><p>ok</p>', 'text/html'),
  'an endless body': (response) => pipeline(Readable.from(endlessList()), response, () => {}),
  'a dropped connection': (response) => response.destroy(),
  silence: () => {},
};
