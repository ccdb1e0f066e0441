import * as v from 'valibot';
import { DEFAULT_GROUP, PUBLIC_NAMESPACE } from '../model/names.ts';
import { apiUnknown } from './api-unknown.ts';
import { apiV1 } from './api-v1.ts';
import { apiV20, apiV22 } from './api-v2.ts';
import { apiV3 } from './api-v3.ts';
import { wrapped, type Api } from './api.ts';
import { throwawayOn } from './throwaway.ts';
import { match, unexpected, type Send } from './transport.ts';

const UNKNOWN_VERSION = 'unknown';

const State = v.object({ version: v.pipe(v.string(), v.regex(/^\d+\.\d+[\w.-]{0,30}$/)) });
const STATE_CALLS = [
  { path: '/v3/admin/core/state', schema: wrapped(State) },
  { path: '/v1/console/server/state', schema: State },
];
const BUSY_STATUSES = [429, 502, 503, 504];

/** `open` sends without credentials, which the state calls do not need; `send` with them. */
export async function detectVersion(open: Send, send: Send): Promise<string> {
  for (const { path, schema } of STATE_CALLS) {
    const answer = await open({ path });
    const state = match(answer, schema);
    if (state) return state.version;
    if (BUSY_STATUSES.includes(answer.status)) throw unexpected(answer);
  }
  // A Nacos without its console still names its version in the member list.
  const api = apiUnknown(send);
  const members = await api.members().catch(() => []);
  const versions = new Set(members.map(({ extendInfo }) => extendInfo?.version));
  const [version] = versions;
  if (versions.size === 1 && v.is(State, { version })) return version ?? UNKNOWN_VERSION;
  // Whatever this is, it has to answer like a registry.
  await api.instancesOf({ namespace: PUBLIC_NAMESPACE, group: DEFAULT_GROUP, service: 'nacos-prestop' });
  return UNKNOWN_VERSION;
}

export function apiFor(version: string, send: Send): Api {
  const [major = 0, minor = 0] = version.split('.').map((part) => parseInt(part) || 0);
  if (major < 2) return major === 1 ? apiV1(send) : apiUnknown(send);
  const throwaway = throwawayOn(send, major > 3 || (major === 3 && minor >= 2) ? 'v3' : 'v1');
  if (major >= 3) return { ...apiV3(send), throwaway };
  return { ...(minor >= 2 ? apiV22(send) : apiV20(send)), throwaway };
}
