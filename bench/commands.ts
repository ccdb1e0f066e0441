// Times the commands that talk to a sidecar or to Nacos, from start to exit: npm run bench:commands
import { loopbackAlias } from '../lab/loopback.ts';
import { startNacos } from '../lab/nacos/server.ts';
import { subscribeMany } from '../lab/scene/crowd.ts';
import { ManyRegistrations } from '../lab/scene/many-registrations.ts';
import { Scene } from '../lab/scene/scene.ts';
import { runCommand, type Flags } from '../lab/sidecar.ts';
import { progress } from './output.ts';

const SIZES = [
  { registrations: 1, subscribers: 1 },
  { registrations: 200, subscribers: 1000 },
];

async function timeMs(command: string, flags: Flags): Promise<number> {
  const startedAt = performance.now();
  const { code, output } = await runCommand(command, flags);
  if (code !== 0) throw new Error(`${command} failed: ${output}`);
  return Math.round(performance.now() - startedAt);
}

async function timeAll(
  scene: Scene,
  { registrations, subscribers }: (typeof SIZES)[number],
): Promise<object> {
  progress(`${registrations} registrations, ${subscribers} subscribers`);
  const app = await scene.provider();
  await scene.sibling(app);
  const more = new ManyRegistrations(scene, app.ip, registrations - 1, 'services');
  await more.start();
  await subscribeMany(scene, subscribers);
  const sidecar = await scene.sidecar(app, { 'app-port': undefined });
  const listen = `${app.ip}:${sidecar.port}`;

  const plan = await timeMs('plan', { listen });
  const offline = await timeMs('offline', { listen });
  const online = await timeMs('online', { listen });
  await more.untilEnabled();
  const stop = await timeMs('stop', { listen });
  const restore = await timeMs('restore', { nacos: scene.nacos.url, 'dry-run': true });
  const fill = await timeMs('fill', { 'shared-dir': await scene.folder() });
  return { registrations, subscribers, plan, offline, online, stop, restore, fill };
}

const nacos = await startNacos({ line: '2', host: loopbackAlias(), port: 8848 });
try {
  const rows = [];
  for (const size of SIZES) {
    const scene = await Scene.on(nacos.access);
    scene.niceness = 0;
    rows.push(await timeAll(scene, size).finally(() => scene.close()));
  }
  console.table(rows);
  console.log('In milliseconds. `offline` and `stop` include a hold of 2 s after the confirmation.');
} finally {
  await nacos.stop();
}
