import type { ServiceId } from './registry.ts';

export interface ApiRequest {
  params: Record<string, string | undefined>;
  agent: string;
  peer: string;
}

/** Keyed by method and path. A string is sent as it is, anything else as JSON. */
export type Routes = Record<string, (request: ApiRequest) => string | object>;

export class Refusal extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

/** Some 2.x builds answer 404 here. Others answer 500, which is the harder to tell from a fault. */
export function notFound(message: string): Refusal {
  return new Refusal(500, `caused: ${message};`);
}

export function required({ params }: ApiRequest, name: string): string {
  const value = params[name];
  if (!value) throw new Refusal(400, `Param '${name}' is required.`);
  return value;
}

export function serviceOf(request: ApiRequest): ServiceId {
  const [service, group] = required(request, 'serviceName').split('@@').reverse();
  const { namespaceId, groupName } = request.params;
  return { namespace: namespaceId || 'public', group: group ?? (groupName || 'DEFAULT_GROUP'), service };
}

export function page<T>({ params }: ApiRequest, rows: T[]): T[] {
  const size = Number(params.pageSize ?? 1000);
  const start = (Number(params.pageNo ?? 1) - 1) * size;
  return rows.slice(start, start + size);
}
