import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { policyOf } from '../../src/settings/policy.ts';
import { secretOf } from '../../src/settings/secrets.ts';
import { readSettings } from '../../src/settings/settings.ts';
import { run } from '../../lab/process.ts';

const VALID = {
  nacos: '127.0.0.1:1',
  gracePeriod: '90s',
  ip: '127.0.0.2',
  appPort: '8080',
  listen: '127.0.0.1:0',
};

describe('as people type them', () => {
  test.each([
    ['a:8848,b:8849', ['http://a:8848/nacos', 'http://b:8849/nacos']],
    [' a , b:8848，c ', ['http://a:8848/nacos', 'http://b:8848/nacos', 'http://c:8848/nacos']],
    ['a:80', ['http://a/nacos']],
    ['https://a', ['https://a/nacos']],
    ['http://a:8848/registry/', ['http://a:8848/registry']],
    ['http://a:8848/nacos/index.html#/login', ['http://a:8848/nacos']],
    ['[fd00::1]', ['http://[fd00::1]:8848/nacos']],
  ])('--nacos %s', (nacos, urls) => {
    expect(readSettings({ nacos }, {}).nacos?.map(String)).toEqual(urls);
  });

  test.each([
    ['90s', 90_000],
    ['1m30s', 90_000],
    [' 1.5 S ', 1_500],
    ['500ms', 500],
    ['0', 0],
  ])('the duration %j', (quiet, ms) => {
    expect(readSettings({ quiet }, {}).quiet).toBe(ms);
  });

  test.each([
    ['Orders-0.Orders.', { host: 'orders-0.orders' }],
    ['10.0.0.1:18080', { host: '10.0.0.1', port: 18_080 }],
    ['FD00:0::5', { host: 'fd00::5' }],
    ['[fd00::5]:8080', { host: 'fd00::5', port: 8080 }],
  ])('--registers-as %s', (registersAs, alias) => {
    expect(readSettings({ registersAs }, {}).registersAs).toEqual([alias]);
  });

  test('an address has one spelling', () => {
    expect(readSettings({ ip: '::FFFF:10.0.0.5,[FD00:0:0::0005]' }, {}).ip).toEqual(['10.0.0.5', 'fd00::5']);
  });

  test('a flag outranks its variable, an empty variable is unset, and "false" is off', () => {
    const env = { PRESTOP_QUIET: '9s', PRESTOP_MIN_HOLD: '', PRESTOP_CALLER_ONLY: 'false' };
    expect(readSettings({ quiet: '3s' }, env)).toMatchObject({
      quiet: 3_000,
      minHold: 2_000,
      callerOnly: false,
    });
  });

  test('a secret file may have a byte-order mark and a line end, and is read again when rotated', () => {
    const folder = mkdtempSync(join(tmpdir(), 'secret-'));
    onTestFinished(() => rmSync(folder, { recursive: true }));
    const passwordFile = join(folder, 'password');
    writeFileSync(passwordFile, '\uFEFFpass word \r\n');
    const password = secretOf(readSettings({ passwordFile }, {}), 'password');
    expect(password()).toBe('pass word ');
    writeFileSync(passwordFile, 'next\n');
    expect(password()).toBe('next');
  });
});

test.each([
  [{ gracePeriod: '90' }, /--grace-period \(PRESTOP_GRACE_PERIOD\) "90" .* with a unit/],
  [{ quiet: '-1s' }, /--quiet .* not a duration/],
  [{ quiet: '1,5s' }, /--quiet .* not a duration/],
  [{ gracePeriod: undefined }, /--grace-period is required/],
  [{ gracePeriod: '67s' }, /raise .* to 79s/],
  [{ gracePeriod: '35s', callerCache: '5s' }, /raise .* to 49s/],
  [{ quiet: '2m' }, /cannot wait for --quiet 120s.* to 198s/],
  [{ registersAs: '10.0.0.300:80' }, /--registers-as .* not an address or a name/],
  [{ probes: '8080/health' }, /--probes .* PORT\/PATH@PERIOD/],
  [{ appPort: undefined }, /--app-port is required/],
  [{ appPort: undefined, hostIp: '127.0.0.2' }, /--app-port is required/],
  [{ appPort: '80800' }, /--app-port .* 1 to 65535/],
  [{ ip: '10.1' }, /--ip .* not an IP address/],
  [{ trust: '10.0.0.0/33' }, /--trust .* not a range/],
  [{ ignorePeers: '10.0.0.300' }, /--ignore-peers .* not a range/],
  [{ drainSignal: 'STOPP' }, /--drain-signal .* not a signal/],
])('%j is refused with the fix', (flags, message) => {
  expect(() => policyOf(readSettings({ ...VALID, ...flags }, {}))).toThrow(message);
});

test.each([
  ['has an address of its own', '10.0.0.1', ['10.0.0.5', '192.168.7.5']],
  ["is on the host's network", '10.0.0.5', ['10.0.0.5']],
  ['shares the interfaces of its host', '192.168.7.5', ['10.0.0.5']],
])('the addresses of a pod with two interfaces that %s', (_name, hostIp, addresses) => {
  const settings = readSettings({ ...VALID, ip: '10.0.0.5', hostIp }, {});
  expect(policyOf(settings, ['10.0.0.5', '192.168.7.5']).addresses).toEqual(addresses);
});

test.concurrent.for([
  [['--nacos', 'http://admin:hunter2@127.0.0.1:1'], /--nacos .* no credentials/],
  [['--password=hunter2'], /set PRESTOP_PASSWORD or --password-file/],
  [['--username', 'admin'], /--username and PRESTOP_PASSWORD/],
  [['--drain-signal', 'TERM'], /--drain-signal needs --drain-process/],
  [['--grace'], /unknown option '--grace'/],
])('serve %j exits with 2 and one line that holds no secret', async ([args, message]) => {
  const common = [
    '--nacos=127.0.0.1:1',
    '--grace-period=90s',
    '--ip=127.0.0.2',
    '--app-port=1',
    '--listen=127.0.0.1:0',
  ];
  const { code, output } = await run(process.execPath, ['dist/main.js', 'serve', ...common, ...args]);
  expect(code).toBe(2);
  expect(output.trim().split('\n')).toEqual([expect.stringMatching(message)]);
  expect(output).not.toContain('hunter2');
});
