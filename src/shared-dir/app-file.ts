import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import * as v from 'valibot';
import { canonicalIp } from '../address.ts';
import { parseJson } from '../json.ts';
import type { AppRegistry, AppReport } from '../model/app-report.ts';
import { DEFAULT_GROUP, PUBLIC_NAMESPACE } from '../model/names.ts';
import type { Log } from '../model/ports.ts';
import { listOf, nacosUrl, UsageError } from '../settings/parse.ts';

const MAX_BYTES = 1024 * 1024;

const Text = v.pipe(
  v.nullish(v.string()),
  v.transform((text) => text || undefined),
);
const OptionalText = v.optional(Text);

const Registry = v.object({
  servers: OptionalText,
  contextPath: OptionalText,
  namespace: OptionalText,
  username: OptionalText,
  password: OptionalText,
  accessKey: OptionalText,
  secretKey: OptionalText,
});

const File = v.object({
  v: v.literal(1),
  nacos: v.optional(v.array(Registry), []),
  registers: v.optional(v.boolean()),
  services: v.optional(
    v.array(
      v.object({
        namespace: OptionalText,
        group: OptionalText,
        service: v.string(),
        ip: OptionalText,
        port: v.optional(v.number()),
      }),
    ),
    [],
  ),
  ready: v.optional(v.boolean()),
  withdraws: v.optional(v.boolean(), false),
  acknowledges: v.optional(v.boolean(), false),
  silentFor: v.optional(v.array(v.string()), []),
  observers: v.optional(v.array(v.object({ address: v.string(), port: v.number() })), []),
});

/** Reads `app.json` whenever the starter has replaced it. It holds secrets, so none of it is logged. */
export function appReportIn(sharedDir: string, log: Log): () => AppReport | undefined {
  const path = join(sharedDir, 'app.json');
  let latest: { readonly version: string; readonly report?: AppReport } = { version: '' };
  return () => {
    const stats = statSync(path, { throwIfNoEntry: false });
    const version = stats ? `${stats.ino} ${stats.mtimeMs} ${stats.size}` : '';
    if (version === latest.version) return latest.report;
    const report = stats?.isFile() && stats.size <= MAX_BYTES ? read(path) : undefined;
    if (stats && !report) log.warn({}, `${path} is not what the starter writes, so it is ignored`);
    latest = { version, report };
    return report;
  };
}

function read(path: string): AppReport | undefined {
  try {
    return parseAppFile(readFileSync(path, 'utf8'));
  } catch {
    return undefined;
  }
}

function parseAppFile(text: string): AppReport | undefined {
  const { success, output } = v.safeParse(File, parseJson(text));
  if (!success) return undefined;
  const { nacos, services, ready, observers, registers, withdraws, acknowledges, silentFor } = output;
  const observed = new Set(observers.map(({ address, port }) => `${canonicalIp(address)} ${port}`));
  return {
    registries: nacos.map(toRegistry),
    registers,
    services: services.map(({ namespace = PUBLIC_NAMESPACE, group = DEFAULT_GROUP, ...rest }) => ({
      namespace,
      group,
      ...rest,
    })),
    isReady: ready,
    withdraws,
    acknowledges,
    silentFor,
    isObserver: (address, port) => observed.has(`${address} ${port}`),
  };
}

function toRegistry(given: v.InferOutput<typeof Registry>): AppRegistry {
  const { servers = '', contextPath, namespace = PUBLIC_NAMESPACE, ...login } = given;
  try {
    const urls = listOf(nacosUrl)(servers);
    if (contextPath !== undefined) for (const url of urls) url.pathname = contextPath.replace(/\/$/, '');
    return { servers: urls, namespace, ...login };
  } catch (error) {
    if (!(error instanceof UsageError)) throw error;
    // The app's own connections may still show the server.
    return { servers: [], namespace, ...login };
  }
}
