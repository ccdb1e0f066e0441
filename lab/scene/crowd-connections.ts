// Holds keep-alive connections to an app: URL CALLERS CONNECTIONS_EACH.
// It is a process of its own because both ends of 10,000 connections exceed a usual limit on open files.
import { Agent } from 'node:http';
import { sendOk } from '../http.ts';
import { crowdAddress, times } from './crowd.ts';

const [url, callers, connectionsEach] = process.argv.slice(2);
await times(Number(callers), (index) => {
  const agent = new Agent({ keepAlive: true, localAddress: crowdAddress(index) });
  return Promise.all(Array.from({ length: Number(connectionsEach) }, () => sendOk(url, { agent })));
});
console.log('connected');
// Idle sockets do not keep a process alive.
setInterval(() => {}, 60_000);
