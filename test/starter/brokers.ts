import { mkdtemp, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { condaBin, installFromConda } from '../../lab/conda.ts';
import { buildApp } from '../../lab/java-build.ts';
import { startApp } from '../../lab/java.ts';
import { createPod, type Pod } from '../../lab/network.ts';
import { Child } from '../../lab/process.ts';

/** Any of kafka, rabbitmq and rocketmq. */
export const BROKERS = (process.env.BROKERS ?? 'kafka').split(',');
/** Any of consumer (Spring Boot 3), consumer-boot2 and consumer-boot4. */
export const CONSUMERS = (process.env.CONSUMERS ?? 'consumer').split(',');

// RocketMQ 4 frees its mapped files by reflection.
const OPENS = ['java.nio', 'sun.nio.ch', 'jdk.internal.ref'].map(
  (name) => `--add-opens=java.base/${name}=ALL-UNNAMED`,
);

export async function prepareBroker(broker: string): Promise<void> {
  await (broker === 'rabbitmq' ? installFromConda(broker, 'rabbitmq-server') : buildApp(broker));
}

/** A real broker in a pod of its own, on its usual port. */
export async function startBroker(broker: string, topic: string): Promise<{ pod: Pod; child: Child }> {
  const pod = createPod();
  if (broker === 'rabbitmq') return { pod, child: await startRabbit(pod) };
  const env = { JAVA_TOOL_OPTIONS: OPENS.join(' ') };
  return startApp(broker, { pod, nacos: '', name: topic, env, properties: { 'lab.ip': pod.ip } });
}

async function startRabbit(pod: Pod): Promise<Child> {
  const home = await mkdtemp(join(tmpdir(), 'rabbitmq-'));
  await writeFile(join(home, 'rabbitmq.conf'), 'loopback_users = none\n');
  const [command, ...args] = [...pod.enter, join(condaBin('rabbitmq'), 'rabbitmq-server')];
  const child = new Child(command, args, {
    group: true,
    env: {
      HOME: home,
      PATH: `${condaBin('rabbitmq')}:${process.env.PATH}`,
      RABBITMQ_CONFIG_FILE: join(home, 'rabbitmq.conf'),
      RABBITMQ_ENABLED_PLUGINS_FILE: join(home, 'plugins'),
      RABBITMQ_MNESIA_BASE: home,
      RABBITMQ_LOGS: '-',
      RABBITMQ_NODENAME: 'rabbit@localhost',
    },
  });
  await child.waitForLine('Server startup complete', { timeoutMs: 180_000 });
  return child;
}
