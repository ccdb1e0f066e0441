import { readdir, readFile, rm } from 'node:fs/promises';
import { Agent } from 'node:http';
import { fileURLToPath } from 'node:url';
import { hostPort } from '../src/address.ts';
import { send, sendOk, type SendOptions } from './http.ts';
import { Child, run, signalProcess, type ChildOptions } from './process.ts';
import { until } from './wait.ts';

export const PROGRAM = fileURLToPath(new URL('../dist/main.js', import.meta.url));

/** The metadata key under which the sidecar marks its disables. */
export const MARKER = 'nacos-prestop';

const POLLING = { agent: new Agent({ keepAlive: true }) };

/** Flags by name, without the dashes. `true` is a switch; undefined leaves the flag out. */
export type Flags = Record<string, string | number | true | undefined>;

export interface SidecarOptions extends ChildOptions {
  /** A command that the sidecar is run through, such as one that enters a namespace. */
  prefix?: string[];
}

function toArguments(flags: Flags): string[] {
  return Object.entries(flags).flatMap(([name, value]) => {
    if (value === undefined) return [];
    return value === true ? [`--${name}`] : [`--${name}`, String(value)];
  });
}

/** What a pod's end does to the notes that its sidecar keeps in /dev/shm. */
export async function forgetNotes(ip: string): Promise<void> {
  const names = await readdir('/dev/shm').catch(() => []);
  const own = names.filter(
    (name) => name.startsWith('nacos-prestop-') && name.includes(`-${encodeURIComponent(ip)}-`),
  );
  await Promise.all(own.map((name) => rm(`/dev/shm/${name}`, { force: true })));
}

/** Runs one of the short commands, such as `plan`, to its end. */
export function runCommand(command: string, flags: Flags, options?: ChildOptions) {
  return run(process.execPath, [PROGRAM, command, ...toArguments(flags)], options);
}

async function killWithHelpers(child: Child): Promise<void> {
  if (!child.running) return;
  // Or it could start another helper after the list has been read.
  child.signal('SIGSTOP');
  const helpers = await readFile(`/proc/${child.pid}/task/${child.pid}/children`, 'utf8').catch(() => '');
  child.signal('SIGKILL');
  for (const helper of helpers.match(/\d+/g) ?? []) signalProcess(Number(helper), 'SIGKILL');
  await child.exited;
}

/** The built program's `serve`, as a process. */
export class Sidecar {
  readonly child: Child;
  readonly port: number;
  readonly url: string;

  private constructor(child: Child, host: string, port: number) {
    this.child = child;
    this.port = port;
    this.url = `http://${hostPort(host, port)}`;
  }

  /** Listens on `host`, and with `port` 0 at a free port. */
  static async start(
    host: string,
    port: number,
    flags: Flags,
    { prefix = [], ...options }: SidecarOptions = {},
  ) {
    const serve = ['serve', ...toArguments({ listen: hostPort(host, port), ...flags })];
    const [command, ...args] = [...prefix, process.execPath, PROGRAM, ...serve];
    const child = new Child(command, args, options);
    try {
      return new Sidecar(child, host, JSON.parse(await child.waitForLine('"msg":"listening"')).port);
    } catch (error) {
      await killWithHelpers(child);
      throw error;
    }
  }

  /** SIGTERM, with time to finish a shutdown and restore the address. */
  terminate() {
    return this.child.stop('SIGTERM', 90_000);
  }

  /** SIGKILL, also for the `ss` that it runs, as when its container is killed. */
  kill(): Promise<void> {
    return killWithHelpers(this.child);
  }

  /** The JSON log so far. */
  get logs() {
    return this.child.lines.filter((line) => line.startsWith('{')).map((line) => JSON.parse(line));
  }

  async waitForEvent(event: 'shutdown' | 'restored') {
    return JSON.parse(await this.child.waitForLine(`"event":"${event}"`));
  }

  send(path: string, options?: SendOptions) {
    return send(this.url + path, options);
  }

  async json(path: string, options?: SendOptions) {
    return JSON.parse(await sendOk(this.url + path, options));
  }

  /** What the kubelet does before SIGTERM. Resolves with the report. */
  hook(options?: SendOptions) {
    return this.json('/prestop', { timeoutMs: 600_000, ...options });
  }

  plan(options?: SendOptions) {
    return this.json('/plan', options);
  }

  async untilReady(): Promise<void> {
    // A timeout then gives the sidecar's own reason as its cause.
    await until('the sidecar to be ready', () => sendOk(`${this.url}/ready`, POLLING).then(() => true));
  }

  async untilState(state: 'serving' | 'withdrawing' | 'holding' | 'released'): Promise<void> {
    const isThere = async () => (await this.json('/state', POLLING)).state === state;
    await until(`the sidecar to be ${state}`, isThere, { timeoutMs: 60_000 });
  }
}
