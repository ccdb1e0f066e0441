import { spawn } from 'node:child_process';
import { EventEmitter } from 'node:events';
import { createInterface } from 'node:readline';

export interface Exit {
  code: number | null;
  signal: string | null;
}

export interface ChildOptions {
  cwd?: string;
  /** Laid over this process's environment. */
  env?: Record<string, string | undefined>;
  /** Gives the child its own process group, so that signals also reach what it starts. */
  group?: boolean;
}

/** A process that has just ended is no error. */
export function signalProcess(pid: number, signal: NodeJS.Signals): void {
  try {
    process.kill(pid, signal);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'ESRCH') throw error;
  }
}

const running = new Set<Child>();
process.on('exit', () => running.forEach((child) => child.signal('SIGKILL')));

/** A child process whose stdout and stderr are kept as lines. */
export class Child {
  readonly lines: string[] = [];
  /** Resolves once the process has ended and all of its output has been read. */
  readonly exited: Promise<Exit>;
  readonly pid: number | undefined;
  readonly #events = new EventEmitter().setMaxListeners(0);
  readonly #name: string;
  readonly #group: boolean;

  constructor(command: string, args: string[] = [], { cwd, env, group = false }: ChildOptions = {}) {
    const child = spawn(command, args, {
      cwd,
      env: { ...process.env, ...env },
      detached: group,
      stdio: ['ignore', 'pipe', 'pipe'],
    });
    this.pid = child.pid;
    this.#name = command;
    this.#group = group;
    running.add(this);

    const record = (line: string) => {
      this.lines.push(line);
      this.#events.emit('change');
    };
    createInterface({ input: child.stdout }).on('line', record);
    createInterface({ input: child.stderr }).on('line', record);
    child.on('error', (error) => record(error.message));
    this.exited = new Promise((resolve) => {
      child.on('close', (code, signal) => {
        running.delete(this);
        this.#events.emit('change');
        resolve({ code, signal });
      });
    });
  }

  get running(): boolean {
    return running.has(this);
  }

  get output(): string {
    return this.lines.join('\n');
  }

  /** The first matching line, whether already printed or still to come. */
  waitForLine(pattern: RegExp | string, { timeoutMs = 60_000 } = {}): Promise<string> {
    const matches = (line: string) =>
      typeof pattern === 'string' ? line.includes(pattern) : pattern.test(line);
    return new Promise((resolve, reject) => {
      let next = 0;
      const finish = (outcome: string | Error) => {
        clearTimeout(timer);
        this.#events.off('change', look);
        if (typeof outcome === 'string') resolve(outcome);
        else reject(outcome);
      };
      const fail = (why: string) =>
        finish(
          new Error(`${this.#name} ${why} without printing ${pattern}:\n${this.lines.slice(-40).join('\n')}`),
        );
      const look = () => {
        for (; next < this.lines.length; next++) {
          if (matches(this.lines[next])) return finish(this.lines[next]);
        }
        if (!this.running) fail('ended');
      };
      const timer = setTimeout(() => fail(`ran for ${timeoutMs} ms`), timeoutMs);
      this.#events.on('change', look);
      look();
    });
  }

  signal(signal: NodeJS.Signals): void {
    if (!this.running || this.pid === undefined) return;
    signalProcess(this.#group ? -this.pid : this.pid, signal);
  }

  /** Sends the signal, then SIGKILL if the process outlives `graceMs`. */
  async stop(signal: NodeJS.Signals = 'SIGTERM', graceMs = 10_000): Promise<Exit> {
    this.signal(signal);
    const timer = setTimeout(() => this.signal('SIGKILL'), graceMs);
    const exit = await this.exited;
    clearTimeout(timer);
    return exit;
  }
}

/** Runs a command to its end. A non-zero exit is a result, not an error. */
export async function run(command: string, args: string[] = [], options: ChildOptions = {}) {
  const child = new Child(command, args, options);
  return { ...(await child.exited), output: child.output };
}
