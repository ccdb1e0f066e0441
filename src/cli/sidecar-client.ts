import { Command } from 'commander';
import { Agent } from 'undici';
import { hostPort, localHostOf } from '../address.ts';
import { MAX_DURATION_MS } from '../duration.ts';
import { messageOf } from '../errors.ts';
import { exchange } from '../http.ts';
import { parseJson } from '../json.ts';
import { UsageError } from '../settings/parse.ts';
import { secretOf } from '../settings/secrets.ts';
import { optionFor, readSettings, type Flags } from '../settings/settings.ts';
import { summarize, type Report } from '../sidecar/report.ts';
import { printableLine } from '../text.ts';

const MAX_REPLY_BYTES = 16 * 1024 * 1024;

export type ClientFlags = Flags & { readonly json?: true };

/** A command that talks to a running sidecar, which it finds by the settings that `serve` took. */
export function clientCommand(name: string, description: string): Command {
  return new Command(name)
    .description(description)
    .addOption(optionFor('listen'))
    .addOption(optionFor('token'))
    .addOption(optionFor('tokenFile'))
    .option('--json', 'print the report as JSON');
}

export async function askSidecar<T>(path: string, flags: Flags, method: 'GET' | 'POST' = 'GET'): Promise<T> {
  const settings = readSettings(flags, process.env);
  const { host, port } = settings.listen;
  const address = hostPort(localHostOf(host), port);
  const token = secretOf(settings, 'token');
  const { status, text } = await exchange(new URL(`http://${address}${path}`), {
    // A hold may be longer than undici's default patience.
    dispatcher: new Agent({ headersTimeout: 0 }),
    method,
    headers: token && { authorization: `Bearer ${token()}` },
    reset: true,
    timeoutMs: MAX_DURATION_MS,
    maxBytes: MAX_REPLY_BYTES,
  }).catch((error: unknown) => {
    throw new UsageError(`no sidecar answers at ${address} (${messageOf(error)}): start it, or set --listen`);
  });
  const body = parseJson(text) as { outcome?: string; state?: string; error?: string } | undefined;
  if (status !== 200 || (body?.outcome ?? body?.state) === undefined) {
    throw new UsageError(
      `${address} answered ${status}: ${body?.error ?? 'it is not a sidecar: set --listen'}`,
    );
  }
  return body as T;
}

export function printReport(report: Report, { json }: ClientFlags, what?: string): void {
  const lines = [summarize(report, what), ...report.warnings.map((warning) => `warning: ${warning}`)];
  console.log(json ? JSON.stringify(report, null, 2) : lines.map(printableLine).join('\n'));
}
