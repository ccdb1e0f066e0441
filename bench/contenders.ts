export interface Contender {
  id: string;
  label: string;
  graceMs: number;
  /** Whether the app keeps the wait that Spring Cloud Alibaba adds after SIGTERM. */
  springWaits: boolean;
  dubboWaits: boolean;
  /** The recipe's preStop hook: a write to Nacos, then a sleep. */
  hook?: { write: 'delete' | 'disable'; sleepSeconds: number };
}

/** The app's last work after SIGTERM. An app that needed no time could never be killed too soon. */
export const CLOSE_MS = 3000;

/** Fits the slowest fleet's 60 s cache and the sidecar's default drain time. */
const AMPLE_MS = 100_000;

// A recipe's best form: it covers every registration, and the framework's own wait adds to its sleep.
const recipe = { graceMs: AMPLE_MS, springWaits: true, dubboWaits: true };
const disableAndSleep = (sleepSeconds: number): Contender['hook'] => ({ write: 'disable', sleepSeconds });

export const SIDECAR = 'sidecar';

export const CONTENDERS: Contender[] = [
  { ...recipe, id: 'sigterm', label: 'SIGTERM alone', springWaits: false, dubboWaits: false },
  { ...recipe, id: 'framework', label: "framework's own shutdown" },
  { ...recipe, id: 'sleep10', label: 'disable, sleep 10', hook: disableAndSleep(10) },
  {
    ...recipe,
    id: 'sleep35-grace30',
    label: 'disable, sleep 35, grace 30 s',
    graceMs: 30_000,
    hook: disableAndSleep(35),
  },
  { ...recipe, id: 'sleep35', label: 'disable, sleep 35', hook: disableAndSleep(35) },
  { ...recipe, id: 'delete', label: 'DELETE, sleep 35', hook: { write: 'delete', sleepSeconds: 35 } },
  { ...recipe, id: SIDECAR, label: 'nacos-prestop', springWaits: false },
];
