import { readdirSync, readFileSync } from 'node:fs';

const MIB = 2 ** 20;

const read = (path: string) => readFileSync(path, 'utf8');
const field = (text: string, name: string) => Number(new RegExp(`^${name}:?\\s+(\\d+)`, 'm').exec(text)?.[1]);

/** Reads what a container uses, from its cgroups (v1) and from its main process. */
export class Usage {
  readonly #pid: number;
  readonly #memory: string;
  readonly #cpu: string;

  constructor(pid: number) {
    const cgroups = read(`/proc/${pid}/cgroup`).trim().split('\n');
    const folderOf = (controller: string) => {
      const [, mount, path] = cgroups.find((line) => line.includes(controller))!.split(':');
      return `/sys/fs/cgroup/${mount}${path}`;
    };
    this.#pid = pid;
    this.#memory = folderOf('memory');
    this.#cpu = folderOf('cpuacct');
  }

  /** Of all the container's processes. Unlike page cache, the kernel cannot take it back. */
  anonymousMib(): number {
    return field(read(`${this.#memory}/memory.stat`), 'total_rss') / MIB;
  }

  residentMb(which: 'VmRSS' | 'VmHWM'): number {
    return (field(read(`/proc/${this.#pid}/status`), which) * 1024) / 1e6;
  }

  handles(): number {
    return readdirSync(`/proc/${this.#pid}/fd`).length;
  }

  /** Zombies included. */
  children(): number {
    return read(`/proc/${this.#pid}/task/${this.#pid}/children`).split(' ').length - 1;
  }

  /** Of all the container's processes, those that have ended included. */
  async millicoresDuring(work: () => Promise<unknown>): Promise<number> {
    const usedNs = () => Number(read(`${this.#cpu}/cpuacct.usage`));
    const [startMs, startNs] = [performance.now(), usedNs()];
    await work();
    return (usedNs() - startNs) / 1000 / (performance.now() - startMs);
  }

  async peakAnonymousMibDuring(work: () => Promise<unknown>): Promise<number> {
    let peak = this.anonymousMib();
    const timer = setInterval(() => (peak = Math.max(peak, this.anonymousMib())), 20);
    await work().finally(() => clearInterval(timer));
    return peak;
  }
}
