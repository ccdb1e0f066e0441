import { setTimeout as sleep } from 'node:timers/promises';
import type { Instance } from '../lab/clients/naming.ts';
import type { Operator } from '../lab/clients/operator.ts';
import type { PodSidecar } from '../lab/pod-sidecar.ts';

export interface Target {
  operator: Operator;
  registrations: Instance[];
  sidecar?: PodSidecar;
}

export interface Contender {
  id: string;
  label: string;
  graceMs: number;
  /** Whether the app keeps the wait that Spring Cloud Alibaba adds after SIGTERM. */
  springWaits: boolean;
  dubboWaits: boolean;
  /** Whether subscribers are told at the hook. Otherwise they learn of it after SIGTERM. */
  withdraws: boolean;
  preStop(target: Target): Promise<unknown>;
}

/** Fits the slowest fleet's 60 s cache and the sidecar's default drain time. */
const AMPLE_MS = 100_000;

// A recipe's best form: it covers every registration, and the framework's own wait adds to its sleep.
const recipe = { graceMs: AMPLE_MS, springWaits: true, dubboWaits: true, withdraws: false };
const noHook = async () => {};

function writeAndSleep(write: 'delete' | 'disable', seconds: number) {
  return {
    withdraws: write === 'disable',
    async preStop({ operator, registrations }: Target) {
      await Promise.all(registrations.map((each) => operator[write](each)));
      await sleep(seconds * 1000);
    },
  };
}

export const SIDECAR = 'sidecar';

export const CONTENDERS: Contender[] = [
  {
    ...recipe,
    id: 'sigterm',
    label: 'SIGTERM alone',
    springWaits: false,
    dubboWaits: false,
    preStop: noHook,
  },
  { ...recipe, id: 'framework', label: "framework's own shutdown", preStop: noHook },
  { ...recipe, id: 'sleep10', label: 'disable, sleep 10', ...writeAndSleep('disable', 10) },
  {
    ...recipe,
    id: 'sleep35-grace30',
    label: 'disable, sleep 35, grace 30 s',
    graceMs: 30_000,
    ...writeAndSleep('disable', 35),
  },
  { ...recipe, id: 'sleep35', label: 'disable, sleep 35', ...writeAndSleep('disable', 35) },
  { ...recipe, id: 'delete', label: 'DELETE, sleep 35', ...writeAndSleep('delete', 35) },
  {
    id: SIDECAR,
    label: 'nacos-prestop',
    graceMs: AMPLE_MS,
    springWaits: false,
    dubboWaits: true,
    withdraws: true,
    preStop: ({ sidecar }) => sidecar!.prestop(),
  },
];
