import { randomUUID } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { chmod, chown, readdir, realpath, rename, rm, stat, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { getSystemErrorMap } from 'node:util';
import { Refusal, UnreadableInput } from '../errors.ts';
import { decodeSource, type Source } from './source.ts';

export const STDIN = '-';
const MAX_INPUT_MIB = 32;

/** Reads files, the manifests under directories, and stdin. A file named twice is read once. */
export async function readSources(names: readonly string[]): Promise<Source[]> {
  const sources = new Map<string, Source>();
  let room = MAX_INPUT_MIB * 2 ** 20;

  async function add(name: string): Promise<void> {
    if (name !== STDIN && (await stat(name)).isDirectory()) {
      const files = await manifestsUnder(name);
      if (files.length === 0) throw new UnreadableInput(`${name}: holds no .yaml, .yml or .json file`);
      for (const file of files) await add(file);
      return;
    }
    // A shell's <(command) is a pipe, which has no real path.
    const identity = name === STDIN ? name : await realpath(name).catch(() => name);
    if (sources.has(identity)) return;
    const label = name === STDIN ? 'stdin' : name;
    const chunks: Buffer[] = [];
    for await (const chunk of name === STDIN ? process.stdin : createReadStream(name)) {
      room -= chunk.length;
      if (room < 0)
        throw new UnreadableInput(`${label}: the input is over ${MAX_INPUT_MIB} MiB: pass it in parts`);
      chunks.push(chunk);
    }
    sources.set(identity, decodeSource(label, Buffer.concat(chunks)));
  }

  for (const name of names) {
    await add(name).catch((error: NodeJS.ErrnoException) => {
      throw error.errno ? new UnreadableInput(`${error.path ?? name}: ${reasonOf(error)}`) : error;
    });
  }
  return [...sources.values()];
}

async function manifestsUnder(directory: string): Promise<string[]> {
  const files: string[] = [];
  for (const entry of await readdir(directory, { withFileTypes: true })) {
    if (entry.name.startsWith('.') || entry.name === 'node_modules') continue;
    const path = join(directory, entry.name);
    if (entry.isDirectory()) files.push(...(await manifestsUnder(path)));
    else if (/\.(ya?ml|json)$/i.test(entry.name)) files.push(path);
  }
  return files.sort();
}

/** Replaces every file or none. Each is staged beside its target, then renamed over it. */
export async function replaceFiles(changes: readonly { source: Source; bytes: Buffer }[]): Promise<void> {
  const staged: { source: Source; target: string; draft: string }[] = [];
  const undo: (() => Promise<void>)[] = [];
  let current = '';
  try {
    for (const { source, bytes } of changes) {
      current = source.name;
      const target = await realpath(source.name);
      const draft = join(dirname(target), `.${basename(target).slice(0, 32)}.${randomUUID()}`);
      staged.push({ source, target, draft });
      await stage(draft, target, bytes);
    }
    for (const { source, target, draft } of staged) {
      current = source.name;
      await rename(draft, target);
      undo.push(() => stage(draft, target, source.bytes).then(() => rename(draft, target)));
    }
  } catch (error) {
    for (const restore of undo) await restore();
    throw new Refusal(`${current}: cannot be replaced (${reasonOf(error as NodeJS.ErrnoException)})`);
  } finally {
    await Promise.allSettled(staged.map(({ draft }) => rm(draft, { force: true })));
  }
}

async function stage(draft: string, target: string, bytes: Buffer): Promise<void> {
  const original = await stat(target);
  if (!original.isFile()) throw new Error('not a regular file');
  await writeFile(draft, bytes, { flag: 'wx', mode: 0o600, flush: true });
  // Only root may give a file away. For anyone else it becomes theirs, as after an editor's save.
  await chown(draft, original.uid, original.gid).catch(() => {});
  await chmod(draft, original.mode);
}

function reasonOf(error: NodeJS.ErrnoException): string {
  return getSystemErrorMap().get(error.errno ?? 0)?.[1] ?? error.message;
}
