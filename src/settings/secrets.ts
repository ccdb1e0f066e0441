import { readFileSync } from 'node:fs';
import { UsageError } from './parse.ts';
import { flagOf, variableOf, type Settings } from './settings.ts';

type SecretName = 'password' | 'secretKey' | 'token';

/** A file is read at each use, so that a rotated Secret takes effect. */
export function secretOf(settings: Settings, name: SecretName): (() => string) | undefined {
  const fileSetting = `${name}File` as const;
  const [value, path] = [settings[name], settings[fileSetting]];
  if (path === undefined) return value === undefined ? undefined : () => value;
  if (value !== undefined)
    throw new UsageError(`set ${variableOf(name)} or ${flagOf(fileSetting)}, not both`);

  const read = (): string => readText(path, flagOf(fileSetting)).replace(/[\r\n]+$/, '');
  let latest = read();
  if (latest === '') throw new UsageError(`${flagOf(fileSetting)} is empty: put the secret in it`);
  return () => {
    try {
      latest = read() || latest;
    } catch {
      // It is being replaced.
    }
    return latest;
  };
}

export function readText(path: string, flag: string): string {
  try {
    // The decoder drops a byte-order mark.
    return new TextDecoder().decode(readFileSync(path));
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    throw new UsageError(
      `${flag} ${JSON.stringify(path)} cannot be read (${code}): check the path and its mode`,
    );
  }
}
