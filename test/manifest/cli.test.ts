import { spawnSync } from 'node:child_process';
import {
  chmodSync,
  lstatSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { beforeEach, expect, test } from 'vitest';
import { PROGRAM } from '../../lab/sidecar.ts';
import { readSources, replaceFiles } from '../../src/manifest/yaml/files.ts';
import { decodeSource, encodeLike } from '../../src/manifest/yaml/source.ts';
import { deployment, injected, objectsIn, shellHook } from './support.ts';

let directory: string;
beforeEach(() => {
  directory = mkdtempSync(join(tmpdir(), 'manifests-'));
  return () => rmSync(directory, { recursive: true });
});

const at = (name: string) => join(directory, name);
const read = (name: string) => readFileSync(at(name), 'utf8');
const cli = (args: string[], input = '') =>
  spawnSync(process.execPath, [PROGRAM, ...args], {
    cwd: directory,
    input,
    encoding: 'utf8',
    env: { PRESTOP_NACOS: 'not-for-manifests' },
  });

test('inject is a filter: manifests on stdout, notes on stderr', () => {
  const { status, stdout, stderr } = cli(['inject', '--image', 'a:1'], deployment());
  expect([status, stdout, stderr]).toEqual([
    0,
    injected(deployment(), { image: 'a:1' }),
    expect.stringMatching(
      /^stdin:1: Deployment\/web: injected\n.*kubectl drain.*\n1 of 1 workload injected\n$/,
    ),
  ]);
});

test('several files become one stream', () => {
  writeFileSync(at('a.json'), JSON.stringify(objectsIn(deployment({ name: 'a' }))[0]));
  writeFileSync(at('b.yaml'), `\uFEFF${deployment({ name: 'b' })}# no line end`);
  const { stdout } = cli(['inject', '.', 'a.json', '-'], deployment({ name: 'c' }));
  expect(objectsIn(stdout).map(({ metadata }) => metadata.name)).toEqual(['a', 'b', 'c']);
});

test('--in-place writes all files or none, through links and with their modes', () => {
  writeFileSync(at('real'), deployment());
  chmodSync(at('real'), 0o640);
  symlinkSync('real', at('a.yaml'));
  writeFileSync(at('b.yaml'), deployment({ app: shellHook('sleep 1') }));

  expect(cli(['inject', '-i', 'a.yaml', 'b.yaml'])).toMatchObject({ status: 1, stdout: '' });
  expect(read('real')).toBe(deployment());

  expect(cli(['inject', '-i', '--replace-hook', 'a.yaml', 'b.yaml'])).toMatchObject({
    status: 0,
    stdout: '',
  });
  expect(read('real')).toBe(injected(deployment()));
  expect([lstatSync(at('a.yaml')).isSymbolicLink(), statSync(at('real')).mode & 0o777]).toEqual([
    true,
    0o640,
  ]);
  expect(readdirSync(directory).sort()).toEqual(['a.yaml', 'b.yaml', 'real']);
});

test('a file that cannot be replaced leaves the others as they were', async () => {
  for (const name of ['a', 'b']) writeFileSync(at(name), 'old');
  const sources = await readSources([at('a'), at('b')]);
  rmSync(at('b'));
  mkdirSync(at('b'));
  await expect(
    replaceFiles(sources.map((source) => ({ source, bytes: Buffer.from('new') }))),
  ).rejects.toThrow('b: cannot be replaced');
  expect([read('a'), readdirSync(directory).sort()]).toEqual(['old', ['a', 'b']]);
});

test('check exits 0 when clean, 1 on findings and 2 on unreadable input', () => {
  expect(cli(['check', '--ignore', 'no-hook,no-readiness-probe,one-replica'], deployment())).toMatchObject({
    status: 0,
    stdout: '0 findings in 1 workload; 0 of 1 Nacos app with the sidecar\n',
  });
  const found = cli(['check', '--json', '-'], deployment());
  expect(found.status).toBe(1);
  expect(JSON.parse(found.stdout).findings[2]).toEqual({
    file: 'stdin',
    line: 15,
    workload: 'Deployment/web',
    rule: 'no-hook',
    cause: expect.stringContaining('no preStop hook'),
    fix: 'run nacos-prestop inject',
  });
  expect(cli(['check', 'gone.yaml'])).toMatchObject({
    status: 2,
    stderr: 'gone.yaml: no such file or directory\n',
  });
});

test('a password given as a flag is refused, and not repeated', () => {
  const { status, stderr } = cli(['inject', '--password=hunter2']);
  expect([status, stderr]).toEqual([2, expect.stringMatching(/^(?!.*hunter2).*--from-secret/s)]);
});

test('oversized input is refused', async () => {
  writeFileSync(at('big'), Buffer.alloc(33 * 2 ** 20, '#'));
  await expect(readSources([at('big')])).rejects.toThrow('is over 32 MiB');
  const dense = `[${'1,'.repeat(500_000)}]`;
  for (const text of [dense, `kind: List\nitems:\n- ${dense}\n`])
    expect(() => injected(text)).toThrow('over 500000 lines or items');
});

test.each([
  ['UTF-8', (text: string) => Buffer.from(text)],
  ['UTF-16LE', (text: string) => Buffer.from(text, 'utf16le')],
  ['UTF-16BE', (text: string) => Buffer.from(text, 'utf16le').swap16()],
])('%s keeps its byte-order mark and its encoding', (_, encode) => {
  const source = decodeSource('a', encode('\uFEFFa: 订单\n'));
  expect(source.text).toBe('a: 订单\n');
  expect(encodeLike(source, 'b: 𠮷\n')).toEqual(encode('\uFEFFb: 𠮷\n'));
});

test('bytes that are not UTF-8 are kept, in a comment and in a replaced hook', () => {
  const gbk = '\xb6\xa9\xb5\xa5';
  const text = `# ${gbk} \xe8\xae\xa2\n${deployment({ app: shellHook('echo WORD') }).replace('WORD', gbk)}`;
  writeFileSync(at('a.yaml'), text, 'latin1');
  expect(cli(['inject', '-i', '--replace-hook', 'a.yaml']).status).toBe(0);
  expect(readFileSync(at('a.yaml'), 'latin1')).toContain(`# ${gbk} \xe8\xae\xa2\n`);
  expect(cli(['inject', '-i', '--remove', 'a.yaml']).stderr).toContain(
    '1 of 1 workload had the sidecar removed',
  );
  expect(readFileSync(at('a.yaml'), 'latin1')).toBe(text);
});

test('a file whose lines all end in CR keeps them', () => {
  const source = decodeSource('a', Buffer.from('a: 1\rb: 2\r'));
  expect(encodeLike(source, `${source.text}c: 3\n`).toString()).toBe('a: 1\rb: 2\rc: 3\r');
});

test('JSON objects in a row become documents when they are joined with other files', () => {
  const json = (name: string) => `${JSON.stringify(objectsIn(deployment({ name }))[0])}\n`;
  writeFileSync(at('a.json'), json('a') + json('b'));
  const { stdout } = cli(['inject', 'a.json', '-'], deployment({ name: 'c' }));
  expect(objectsIn(stdout).map(({ metadata }) => metadata.name)).toEqual(['a', 'b', 'c']);
});

test('inject fails and prints no manifest when it injects none of the apps', () => {
  const apps = ['a', 'b'].map((name) => deployment({ name, env: {} })).join('---\n');
  expect(cli(['inject'], apps)).toMatchObject({
    status: 1,
    stdout: '',
    stderr: expect.stringMatching(/--nacos.*\n0 of 2 workloads injected; nothing was written\n$/),
  });
});
