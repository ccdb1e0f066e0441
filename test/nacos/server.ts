import { inject } from 'vitest';
import type { NacosAccess } from '../../lab/clients/naming.ts';
import { Operator } from '../../lab/clients/operator.ts';

declare module 'vitest' {
  interface ProvidedContext {
    nacos: NacosAccess & { real: boolean };
  }
}

/** The server under test: NACOS_URL, or else the stand-in. */
export const nacos = inject('nacos');
export const operator = await Operator.connect(nacos);
export const { line } = operator;

export const hasGrpc = line !== '1.4';
/** Whether an update is kept apart from the instance, by address. */
export const hasOverrides = line === '2' || line === '3';
export const hasUdpPush = line === '1.4' || line === '2';
export const hasBatches = operator.since('2.1.1');
