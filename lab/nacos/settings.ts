import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Program } from './build.ts';

export interface ClusterSettings {
  auth: boolean;
  members: string[];
  properties: Record<string, string>;
}

/** Signs every lab server's tokens, so a test can make one with an expiry of its choice. */
export const TOKEN_KEY = Buffer.from('for lab servers on private addresses only');

/** `conf/application.properties`: the distribution's own values, then those that place this node. */
function applicationProperties(host: string, port: number, cluster: ClusterSettings): string {
  const properties = {
    'server.servlet.contextPath': '/nacos',
    'nacos.server.contextPath': '/nacos',
    'server.error.include-message': 'ALWAYS',
    'management.metrics.export.elastic.enabled': false,
    'management.metrics.export.influx.enabled': false,
    'management.elastic.metrics.export.enabled': false,
    'management.influx.metrics.export.enabled': false,
    'nacos.security.ignore.urls': '/,/error,/v1/auth/**,/v1/console/health/**,/v1/console/server/**',
    'nacos.core.auth.system.type': 'nacos',
    'nacos.core.auth.enable.userAgentAuthWhite': false,
    'nacos.core.auth.default.token.expire.seconds': 18000,
    'nacos.core.auth.plugin.nacos.token.expire.seconds': 18000,

    // Creating the embedded database counts as connecting, and is slow on a busy machine.
    'db.pool.config.connectionTimeout': 120_000,
    // Nodes that start together all fail their first load from a peer, and by default try again after 30 s.
    'nacos.core.protocol.distro.data.load.retryDelayMs': 1000,
    'server.address': host,
    'server.port': port,
    'nacos.server.main.port': port,
    'nacos.core.auth.enabled': cluster.auth,
    'nacos.core.auth.admin.enabled': cluster.auth,
    // With the cache, a new grant takes up to 15 s to count.
    'nacos.core.auth.caching.enabled': false,
    'nacos.core.auth.server.identity.key': 'lab-identity',
    'nacos.core.auth.server.identity.value': 'lab',
    'nacos.core.auth.default.token.secret.key': TOKEN_KEY.toString('base64'),
    'nacos.core.auth.plugin.nacos.token.secret.key': TOKEN_KEY.toString('base64'),
    ...cluster.properties,
  };
  return Object.entries(properties)
    .map(([key, value]) => `${key}=${value}\n`)
    .join('');
}

function jvmFlags(program: Program, home: string, host: string, cluster: ClusterSettings): string[] {
  const isCluster = cluster.members.length > 1;
  return [
    '-XX:TieredStopAtLevel=1',
    '-XX:+UseSerialGC',
    '-XX:+UnlockDiagnosticVMOptions',
    '-XX:-BytecodeVerificationRemote',
    '-XX:-UsePerfData',
    '-Xss512k',
    '-Xms384m',
    '-Xmx1g',
    ...['lang', 'lang.reflect', 'util', 'net'].map(
      (name) => `--add-opens=java.base/java.${name}=ALL-UNNAMED`,
    ),
    '-Dderby.system.durability=test',
    '-Djava.net.preferIPv4Stack=true',
    `-Djava.io.tmpdir=${home}`,
    `-Duser.home=${home}`,
    `-Dnacos.home=${home}`,
    ...(host === '0.0.0.0' ? [] : [`-Dnacos.server.ip=${host}`, `-Dnacos.inetutils.ip-address=${host}`]),
    `-Dspring.config.additional-location=file:${home}/conf/`,
    '-Dnacos.deployment.type=server',
    isCluster ? '-DembeddedStorage=true' : '-Dnacos.standalone=true',
    // In a cluster, the config module waits for ever if the Raft leader was elected before it began to listen.
    ...(isCluster || program.isNamingOnly ? ['-Dnacos.functionMode=naming'] : []),
  ];
}

const STANDALONE: ClusterSettings = { auth: false, members: [], properties: {} };

/** Writes a node's configuration under `home`, and returns the arguments for `java`. */
export async function configureNode(
  program: Program,
  home: string,
  host: string,
  port: number,
  cluster = STANDALONE,
) {
  const conf = join(home, 'conf');
  await mkdir(conf, { recursive: true });
  await writeFile(join(conf, 'application.properties'), applicationProperties(host, port, cluster));
  await writeFile(join(conf, 'cluster.conf'), cluster.members.join('\n'));
  return [
    ...jvmFlags(program, home, host, cluster),
    '-cp',
    program.classpath,
    'Confined',
    host,
    program.mainClass,
  ];
}
