import { describe, expect, test } from 'vitest';
import { readSettings } from '../../src/settings/settings.ts';
import { parseTable } from '../../src/traffic/listeners.ts';
import { Outgoing } from '../../src/traffic/outgoing.ts';
import { PeerActivity } from '../../src/traffic/peer-activity.ts';
import { ProbeSources } from '../../src/traffic/probe-sources.ts';
import { parseSocket } from '../../src/traffic/ss.ts';

const NODE = '10.0.0.1';

describe('a line of ss', () => {
  test('gives the peer of a dual-stack listener as IPv4', () => {
    const line =
      'ESTAB 0 0 [::ffff:10.0.0.5]:8080 [::ffff:10.0.1.7]:39378 ts sack bytes_sent:123 bytes_received:170 ' +
      'data_segs_out:1 data_segs_in:1 lastsnd:210 lastrcv:220 lastack:200';
    expect(parseSocket(line)).toMatchObject({
      localAddress: '10.0.0.5',
      localPort: 8080,
      peerAddress: '10.0.1.7',
      hasReceived: true,
      receivedAgoMs: 220,
      answeredAgoMs: 210,
    });
  });

  test.each([
    ['ESTAB 80', 0],
    ['CLOSE-WAIT 81', 6_000],
  ])('counts an unread request as just sent while its caller waits: %s', (start, receivedAgoMs) => {
    const line = `${start} 0 10.0.0.5:8080 10.0.1.7:4000 data_segs_in:1 lastrcv:6000`;
    expect(parseSocket(line)).toMatchObject({ receivedAgoMs });
  });

  test('does not take the FIN of a port check for data', () => {
    expect(
      parseSocket('UNCONN 1 0 10.0.0.5:8080 10.0.1.7:4000 bytes_received:1 segs_in:3')?.hasReceived,
    ).toBe(false);
  });
});

test('/proc/net/tcp gives the listeners, and says when the connections have begun', () => {
  const row = (local, state, inode) =>
    `   0: ${local} 00000000:0000 ${state} 00000000:00000000 00:00000000 00000000  1000        0 ${inode} 1 0`;
  const rows = [
    '  sl  local_address rem_address   st',
    row('0500000A:1F90', '0A', 11),
    row(`${'0'.repeat(32)}:0050`, '0A', 12),
    row('0000000000000000FFFF00000500000A:01BB', '0A', 13),
  ];
  expect(parseTable(`${rows.join('\n')}\n   3: 05`)).toEqual({
    isComplete: false,
    listeners: [
      { address: '10.0.0.5', port: 8080, inode: '11' },
      { address: '::', port: 80, inode: '12' },
      { address: '10.0.0.5', port: 443, inode: '13' },
    ],
  });
  expect(parseTable([...rows, row('0500000A:1F90', '01', 14), ''].join('\n')).isComplete).toBe(true);
});

test.each([
  ['10.0.0.5:40000 10.0.9.9:9848', true],
  ['10.0.0.5:40000 10.0.0.5:9848', false],
  ['127.0.0.1:40000 127.9.9.9:9848', false],
])('only a connection that leaves the pod is a link to Nacos: %s', (ends, isLink) => {
  const outgoing = new Outgoing(
    () => [9848],
    () => 18848,
  );
  outgoing.record(parseSocket(`UNCONN 0 0 ${ends} data_segs_in:9`), true, 5);
  expect([outgoing.hasAny, outgoing.linkLostAt]).toEqual(isLink ? [true, 5] : [false, -Infinity]);
});

function activityWith(probes?, kubelet?) {
  const sources = new ProbeSources(
    { addresses: ['10.0.0.5'] },
    [NODE],
    readSettings({ probes }, {}).probes?.all,
  );
  if (kubelet) sources.noteKubelet(kubelet);
  return new PeerActivity(sources);
}

describe('traffic from the node', () => {
  const socket = (fields) => ({
    state: 'ESTAB',
    peerAddress: NODE,
    peerPort: 40_000,
    localAddress: '10.0.0.5',
    localPort: 8080,
    hasReceived: true,
    receivedBytes: 110,
    receivedAgoMs: 0,
    answeredAgoMs: 0,
    ...fields,
  });
  const closings = (count, gapMs, fields = (_index) => ({})) =>
    Array.from({ length: count }, (_, index) => [socket(fields(index)), true, index * gapMs]);

  test.each([
    [
      'two probes, each once a second',
      closings(100, 500, (i) => ({ receivedBytes: i % 2 ? 110 : 120 })),
      false,
    ],
    [
      'a probe with and without its FIN',
      closings(9, 2_000, (i) => ({ receivedBytes: 110 + (i % 2) })),
      false,
    ],
    ['an HTTPS probe', closings(9, 2_000, () => ({ receivedBytes: 2_100 })), false],
    [
      'a slow probe that is still waiting',
      [[socket({ receivedAgoMs: 4_000, answeredAgoMs: undefined }), false, 0]],
      false,
    ],
    ['two short requests a second', closings(6, 500), true],
    ['the same through loopback', closings(6, 500, () => ({ peerAddress: '127.0.0.1' })), true],
    ['five short requests a second', closings(10, 200), true],
    ['rare requests of many sizes', closings(4, 60_000, (i) => ({ receivedBytes: 200 + i * 10 })), true],
    ['one upload', closings(1, 0, () => ({ receivedBytes: 9_000 })), true],
    [
      'an idle keep-alive connection',
      [[socket({ receivedAgoMs: 90_000, answeredAgoMs: 90_000 }), false, 0]],
      true,
    ],
    [
      'a keep-alive connection in use',
      [
        [socket({}), false, 0],
        [socket({ receivedBytes: 220 }), false, 1_000],
      ],
      true,
    ],
  ])('%s', (_name, sightings, isCaller) => {
    expect(findsCaller(activityWith(), sightings)).toBe(isCaller);
  });

  function findsCaller(activity, sightings) {
    for (const sighting of sightings) activity.record(...sighting);
    return activity.recent(sightings.at(-1)[2]).length > 0;
  }

  const TEN = '8080/health@10s';
  const proxied = () => ({ peerAddress: '127.0.0.6' });
  const late = (count, fields) => Array.from({ length: count }, (_, i) => [socket(fields(i)), true, 60_000]);

  test.each([
    ['its probes', TEN, undefined, closings(50, 10_000), false],
    [
      'two probes with one path, each once a second',
      '8080/a@1s,8080/a@1s',
      undefined,
      closings(99, 500),
      false,
    ],
    ['a request every two seconds', TEN, undefined, closings(6, 2_000), true],
    [
      'one request of another size',
      TEN,
      undefined,
      closings(3, 10_000, (i) => ({ receivedBytes: i < 2 ? 110 : 150 })),
      true,
    ],
    ['one request to a pod with no probes', 'none', undefined, closings(1, 0), true],
    ['one request to a port with no probes', '9090/health@10s', undefined, closings(1, 0), true],
    [
      'one request through loopback',
      TEN,
      undefined,
      closings(1, 0, () => ({ peerAddress: '127.0.0.1' })),
      true,
    ],
    [
      'an exec probe',
      'exec@10s',
      undefined,
      closings(9, 10_000, () => ({ peerAddress: '127.0.0.1' })),
      false,
    ],
    ['probes that come the way of its own', TEN, '127.0.0.6', closings(9, 10_000, proxied), false],
    ['the node, when probes come another way', TEN, '127.0.0.6', closings(1, 0), true],
    ['a proxy, when the probes are not known', undefined, '127.0.0.6', closings(1, 0, proxied), true],
    [
      'probes that a starved app answers all at once',
      '8080/a@1s',
      undefined,
      late(9, (i) => ({ receivedAgoMs: 9_000 - i * 1_000 })),
      false,
    ],
    [
      'probes that a starved kubelet is slow to close',
      TEN,
      undefined,
      closings(9, 10_000, (i) => ({ answeredAgoMs: 2_000 * (i + 1) })),
      false,
    ],
    [
      'probes that a stalled sidecar hears of late',
      '8080/a@1s',
      undefined,
      late(9, () => ({})).map((each) => [...each, false]),
      false,
    ],
  ])('with --probes: %s', (_name, probes, kubelet, sightings, isCaller) => {
    expect(findsCaller(activityWith(probes, kubelet), sightings)).toBe(isCaller);
  });

  test('from elsewhere, one short request is remembered for ten minutes', () => {
    const activity = activityWith();
    activity.record(socket({ peerAddress: '10.0.1.7' }), true, 0);
    expect(activity.recent(599_000)).toHaveLength(1);
    expect(activity.recent(601_000)).toHaveLength(0);
  });
});
