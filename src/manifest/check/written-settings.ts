import { UsageError } from '../../settings/parse.ts';
import {
  flagOf,
  readSettings,
  SETTING_NAMES,
  variableOf,
  type SettingName,
  type Settings,
} from '../../settings/settings.ts';
import type { Path } from '../values.ts';
import { expand } from '../workload/environment.ts';
import type { Fault, Subject } from './finding.ts';

interface Written {
  readonly text: string | undefined;
  readonly path: Path;
}

/** A sidecar's settings, from its variables and its arguments, as `serve` would read them. */
export class WrittenSettings {
  readonly values: Settings;
  readonly faults: Fault[] = [];
  readonly #sidecar: Subject;
  readonly #written = new Map<string, Written>();

  constructor(sidecar: Subject) {
    this.#sidecar = sidecar;
    const known = new Set(SETTING_NAMES.map(variableOf));
    for (const [name, { literal, path }] of sidecar.environment.variables) {
      if (known.has(name)) this.#written.set(name, { text: literal, path });
      else if (name.startsWith('PRESTOP_')) this.#unknown(name, path);
    }
    for (const field of ['command', 'args'] as const) {
      sidecar.container[field].forEach((word, index, words) => {
        if (!word.startsWith('--')) return;
        const [flag = '', attached] = word.split(/=(.*)/s);
        const next = words[index + 1];
        const text = attached ?? (next === undefined || next.startsWith('--') ? 'true' : next);
        const path = [...sidecar.container.path, field, index];
        const name = SETTING_NAMES.find((each) => flagOf(each) === flag);
        if (name) this.#written.set(variableOf(name), { text: expand(text, sidecar.environment), path });
        else if (field === 'args') this.#unknown(flag, path);
      });
    }
    this.values = this.#parse();
  }

  /** Also true when a source that is not in the input may set it. */
  mayHave(setting: SettingName): boolean {
    return this.has(setting) || this.#sidecar.environment.unseen.length > 0;
  }

  has(setting: SettingName): boolean {
    const written = this.#written.get(variableOf(setting));
    return written !== undefined && written.text !== '';
  }

  /** Whether `values` holds what the pod will see, be that a default. */
  isKnown(setting: SettingName): boolean {
    const written = this.#written.get(variableOf(setting));
    return written ? written.text !== undefined : !this.mayHave(setting);
  }

  pathOf(setting: SettingName): Path {
    return this.#written.get(variableOf(setting))?.path ?? this.#sidecar.container.path;
  }

  nameOf(setting: SettingName): string {
    return variableOf(setting);
  }

  /** A wrong value is reported and then counts as unknown, so that the other rules still run. */
  #parse(): Settings {
    for (const [name, { text, path }] of this.#written) {
      const read = readOne(name, text);
      if (!(read instanceof UsageError)) continue;
      this.faults.push({ rule: 'sidecar-will-not-start', path, cause: read.message, fix: `correct ${name}` });
      this.#written.set(name, { text: undefined, path });
    }
    return readSettings(
      {},
      Object.fromEntries(Array.from(this.#written, ([name, { text }]) => [name, text])),
    );
  }

  #unknown(name: string, path: Path): void {
    this.faults.push({
      rule: name.startsWith('--') ? 'sidecar-will-not-start' : 'sidecar-mismatch',
      path,
      cause: `the sidecar has no setting ${name}`,
      fix: 'take its name from nacos-prestop serve --help',
    });
  }
}

/** What `serve` would make of this text. */
export function valueIfValid<Name extends SettingName>(
  name: Name,
  text: string | undefined,
): Settings[Name] | undefined {
  const read = readOne(variableOf(name), text);
  return read instanceof UsageError ? undefined : read[name];
}

function readOne(variable: string, text: string | undefined): Settings | UsageError {
  try {
    return readSettings({}, { [variable]: text });
  } catch (error) {
    if (error instanceof UsageError) return error;
    throw error;
  }
}
