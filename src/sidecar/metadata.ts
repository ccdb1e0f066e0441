/** What an instance's name and metadata say about how it is called. */
import * as v from 'valibot';
import { parseJson } from '../json.ts';
import type { Instance, ServiceId } from '../model/ports.ts';

const Endpoints = v.array(v.object({ port: v.optional(v.number()), protocol: v.string() }));
/** These are for monitoring and administration, which nobody finds through a load balancer. */
const NOT_FOR_CALLERS = /manag|metric|prometheus|health|actuator|jmx|debug|qos/i;
const NAMES_A_PORT = /(?<!(?:^|[^a-z])(?:sup|ex|im|re|trans))port/i;
const PORT_IN_ADDRESS = /(?:^|[/,])(?:[\w.-]*[a-z.][\w.-]*|\[[\da-f:]+\])?:(\d{2,5})(?=$|[/,?])/gi;

/** Dubbo registers each interface as a service, besides the application. */
export function isDubboInterface({ service }: ServiceId): boolean {
  return service.startsWith('providers:');
}

/** Whether only Dubbo's own consumers can use this application-level instance. */
export function isDubboOnly({ metadata }: Instance): boolean {
  // Spring Cloud's Dubbo bridge puts the same keys on an HTTP instance.
  if (metadata['preserved.register.source'] === 'SPRING_CLOUD') return false;
  // Feign can call `rest` and `tri`.
  return endpointsOf(metadata)?.every(({ protocol }) => protocol === 'dubbo') ?? false;
}

/** Such as `gRPC_port=9090`, `rpc=10.1.2.3:9090`, or Dubbo's other protocols. */
export function portsInMetadata({ metadata, port }: Instance): number[] {
  const named = Object.entries(metadata).flatMap(([key, value]) => {
    if (NOT_FOR_CALLERS.test(key) || value.length > 512) return [];
    if (NAMES_A_PORT.test(key)) return value.match(/\b\d{2,5}\b/g) ?? [];
    return Array.from(value.matchAll(PORT_IN_ADDRESS), ([, number]) => number);
  });
  const ports = [...named.map(Number), ...(endpointsOf(metadata) ?? []).flatMap((each) => each.port ?? [])];
  return [...new Set(ports)].filter((each) => each !== port && each > 0 && each <= 65_535);
}

function endpointsOf(metadata: Instance['metadata']): v.InferOutput<typeof Endpoints> | undefined {
  const text = metadata['dubbo.endpoints'];
  const endpoints = text === undefined ? undefined : parseJson(text);
  return v.is(Endpoints, endpoints) ? endpoints : undefined;
}
