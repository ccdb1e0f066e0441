import { setTimeout as sleep } from 'node:timers/promises';
import { labNodeIp } from '../../lab/containers/engines.ts';
import { sendOk } from '../../lab/http.ts';
import { startLoad } from '../../lab/load.ts';
import { median } from '../statistics.ts';
import { afterAcknowledgement, afterMinHold, afterSilence, CALLER_CACHE } from './release.ts';
import { startSubject, withSubject, type Setup, type Subject } from './subject.ts';

export interface Figure {
  name: string;
  value: number;
  unit: string;
  limit?: number;
}

const STARTS = 5;
const RELEASES = 3;
// The sidecar looks for late registrations for two minutes, and V8 then needs some 8 s to give back the garbage.
const SETTLE_MS = 150_000;
const CONNECTIONS_PER_SECOND = 1000;
const WARM_UP_MS = 3000;

async function start(setup: Setup): Promise<Figure[]> {
  const times = [];
  while (times.length < STARTS)
    times.push(await withSubject(setup, CALLER_CACHE, async ({ startMs }) => startMs));
  return [{ name: `Start to listening, median of ${STARTS}`, value: median(times), unit: 'ms', limit: 250 }];
}

async function idle({ usage, setup }: Subject, seconds: number): Promise<Figure[]> {
  await sleep(SETTLE_MS);
  const cpu = await usage.millicoresDuring(() => sleep(seconds * 1000));
  return [
    { name: 'CPU, idle but for probes', value: cpu, unit: 'millicores', limit: setup.probesApp ? 3 : 2 },
    { name: 'Anonymous memory, idle', value: usage.anonymousMib(), unit: 'MiB', limit: 25 },
    { name: 'Process RSS, idle', value: usage.residentMb('VmRSS'), unit: 'MB' },
  ];
}

async function shutdowns(subject: Subject): Promise<Figure[]> {
  const conditions = {
    '--min-hold': afterMinHold,
    'an acknowledgement': afterAcknowledgement,
    silence: afterSilence,
  };
  const figures: Figure[] = [];
  const peak = await subject.usage.peakAnonymousMibDuring(async () => {
    for (const [condition, delayOf] of Object.entries(conditions)) {
      const delays = [];
      while (delays.length < RELEASES) {
        delays.push(await delayOf(subject));
        await subject.restartApp();
      }
      const name = `Release after ${condition}, slowest of ${RELEASES}`;
      figures.push({ name, value: Math.max(...delays), unit: 'ms', limit: 100 });
    }
  });
  return [
    { name: 'Anonymous memory, peak through shutdowns', value: peak, unit: 'MiB', limit: 40 },
    {
      name: 'Process RSS, peak',
      value: subject.usage.residentMb('VmHWM'),
      unit: 'MB',
    },
    ...figures,
  ];
}

async function shortConnections(subject: Subject, seconds: number): Promise<Figure[]> {
  const { usage, appUrl } = subject;
  const load = startLoad(CONNECTIONS_PER_SECOND, () => sendOk(appUrl, { localAddress: labNodeIp() }));
  await sleep(WARM_UP_MS);
  const cpu = await usage.millicoresDuring(() => sleep(seconds * 1000));
  const { sent, lost } = await load.stop();
  // The app closed each connection, so its side is now full of sockets in TIME-WAIT.
  const peak = await usage.peakAnonymousMibDuring(() => subject.prestop());
  return [
    {
      name: `CPU, ${CONNECTIONS_PER_SECOND} short connections a second`,
      value: cpu,
      unit: 'millicores',
      limit: 10,
    },
    { name: 'Of those connections, answered', value: (100 * (sent - lost)) / sent, unit: '%' },
    { name: 'Anonymous memory, peak of the shutdown after them', value: peak, unit: 'MiB', limit: 40 },
  ];
}

async function inTurn<T>(items: T[], work: (item: T) => Promise<Figure[]>): Promise<Figure[][]> {
  const results = [];
  for (const item of items) results.push(await work(item));
  return results;
}

/** One list of figures for each setup. They only wait side by side: what takes CPU is done in turn. */
export async function measure(setups: Setup[], seconds: number): Promise<Figure[][]> {
  console.error('Starting');
  const steps = [await inTurn(setups, start)];
  const subjects = await Promise.all(setups.map((setup) => startSubject(setup, CALLER_CACHE)));
  try {
    console.error('Idling');
    steps.push(await Promise.all(subjects.map((subject) => idle(subject, seconds))));
    console.error('Shutting down');
    steps.push(await inTurn(subjects, shutdowns));
    console.error('Sending short connections');
    steps.push(await inTurn(subjects, (subject) => shortConnections(subject, seconds / 2)));
  } finally {
    await Promise.all(subjects.map((subject) => subject.remove()));
  }
  return setups.map((_, column) => steps.flatMap((step) => step[column]));
}
