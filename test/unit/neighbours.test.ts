import { createServer } from 'node:http';
import { setImmediate } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { hasLoopbackAliases, loopbackAlias } from '../../lab/loopback.ts';
import { listen } from '../../lab/ports.ts';
import { HttpNeighbours } from '../../src/server/neighbours.ts';

test.each(['169.254.0.1', 'fe80::1', '0.0.0.0', '224.0.0.1', 'example.invalid', '127.0.0.1', '127.0.0.2'])(
  'a subscriber that reports %s is not asked for its cache',
  async (address) => {
    const neighbours = new HttpNeighbours(() => expect.fail('a URL was built'), ['127.0.0.2']);
    expect(await neighbours.askCaller(address)).toMatch(/^(silent|itself)$/);
    expect(await neighbours.swapPollers(address, {})).toBeUndefined();
  },
);

test.runIf(await hasLoopbackAliases())(
  'a sidecar that is held up does not take a sibling for gone',
  async () => {
    const [address, sibling] = [
      loopbackAlias(),
      createServer((_, response) => response.end(JSON.stringify(list))),
    ];
    const list = { namespace: 'public', group: 'DEFAULT_GROUP', service: 'orders', pollers: [] };
    const port = await listen(sibling, address);
    onTestFinished(() => void sibling.close());
    const neighbours = new HttpNeighbours(() => port, []);
    expect(await neighbours.swapPollers(address, list, true)).toEqual(list);

    // From here the event loop comes to its timers before it comes to its sockets.
    await setImmediate();
    const answer = neighbours.swapPollers(address, list);
    await new Promise((resolve) => process.nextTick(() => process.nextTick(resolve)));
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 600);

    expect(await answer).toBeDefined();
  },
);
