import { UsageError } from '../../settings/parse.ts';
import {
  bareFlagOf,
  flagOf,
  readSettings,
  SETTING_NAMES,
  variableOf,
  type SettingName,
  type Settings,
} from '../../settings/settings.ts';
import { Refusal } from '../errors.ts';
import {
  equivalentOf,
  SHARED_SETTINGS,
  type ContainerConfig,
  type SharedSetting,
} from '../workload/container-config.ts';
import { expand, referencesIn } from '../workload/environment.ts';
import type { Variable } from '../workload/pod-template.ts';
import { CREDENTIALS } from '../workload/sidecar.ts';

/** The sidecar's environment as it is put together: what was given, then what follows from the app. */
export class SidecarSettings {
  readonly derived: string[] = [];
  readonly #entries: Map<string, Variable>;

  constructor(given: readonly Variable[]) {
    this.#entries = new Map();
    const rivals = CREDENTIALS.map(({ secret, file }) => [secret, file].map(variableOf));
    for (const entry of given) {
      // A secret and its file exclude each other, so the later one takes the place of both.
      for (const rival of rivals.find((pair) => pair.includes(entry.name)) ?? []) this.#entries.delete(rival);
      this.#entries.set(entry.name, entry);
    }
  }

  has(setting: SettingName): boolean {
    const file = CREDENTIALS.find(({ secret }) => secret === setting)?.file;
    return this.#entries.has(variableOf(setting)) || (file !== undefined && this.has(file));
  }

  /** Undefined when it is unset, or known only in the pod. */
  textOf(setting: SettingName): string | undefined {
    return literalOf(this.#entries.get(variableOf(setting)));
  }

  set(setting: SettingName, source: Omit<Variable, 'name'>): void {
    const name = variableOf(setting);
    this.#entries.set(name, { name, ...source });
  }

  /** Sets what was not given, together with the variables that its value refers to. */
  derive(setting: SettingName, source: Omit<Variable, 'name'>, needs: readonly Variable[] = []): void {
    if (this.has(setting)) return;
    for (const entry of needs.filter(({ name }) => !this.#entries.has(name))) {
      this.#entries.set(entry.name, entry);
      this.derived.push(entry.name);
    }
    this.set(setting, source);
    this.derived.push(variableOf(setting));
  }

  /** The variables that were copied from the app with a $NAME or ${NAME} in them. A password may just look so. */
  unfilled(): string[] {
    return (['nacos', 'namespace', 'username', 'accessKey'] as const)
      .filter((setting) => /\$\{?[A-Z]/.test(this.textOf(setting) ?? ''))
      .map(variableOf)
      .filter((name) => this.derived.includes(name));
  }

  /** As `serve` will read them. */
  parsed(): Settings {
    const unfilled = this.unfilled();
    const known = [...this.#entries].filter(([name]) => !unfilled.includes(name));
    const env = Object.fromEntries(known.map(([name, entry]) => [name, literalOf(entry)]));
    try {
      return readSettings({}, env);
    } catch (error) {
      throw error instanceof UsageError ? new Refusal(error.message) : error;
    }
  }

  /** In a fixed order, after any variables that they refer to. */
  entries(): Variable[] {
    const order = SETTING_NAMES.map(variableOf);
    const rank = ({ name }: Variable): number => order.indexOf(name);
    return [...this.#entries.values()].sort((one, other) => rank(one) - rank(other));
  }

  /** Takes the Nacos address, namespace and credentials from the app, references and all. */
  reuseFrom(app: ContainerConfig, hasStarter: boolean): void {
    for (const setting of SHARED_SETTINGS) {
      if (this.has(setting) || this.#ownerIsSomeoneElse(app, setting)) continue;
      // As a filter it would outrank the starter, which also knows the namespaces that are set in the image.
      if (
        setting === 'namespace' &&
        hasStarter &&
        /^(spring|dubbo)/.test(equivalentOf(app, setting)?.key ?? '')
      )
        continue;
      const source = equivalentOf(app, setting)?.source;
      const needs = source && dependenciesOf(source, app);
      if (source && needs) this.derive(setting, source, needs);
    }
    if (!this.has('nacos') && !this.has('sharedDir')) {
      const unseen = app.environment.unseen.map((name) => `, or add ${name} to the input`).join('');
      throw new Refusal(`its Nacos address is not in the container's environment: pass --nacos${unseen}`);
    }
    for (const { owner, secret } of CREDENTIALS) {
      if (this.has(owner) === this.has(secret)) continue;
      // The other half is in the image, where the starter finds both.
      if (hasStarter && this.#dropDerived(this.has(owner) ? owner : secret)) continue;
      throw new Refusal(
        this.has(owner)
          ? `${flagOf(owner)} needs its secret: pass --from-secret ${bareFlagOf(secret)}=SECRET/KEY`
          : `there is a ${bareFlagOf(secret)}, but whose is not known: pass ${flagOf(owner)}`,
      );
    }
  }

  #dropDerived(setting: SettingName): boolean {
    const index = this.derived.indexOf(variableOf(setting));
    if (index >= 0) this.derived.splice(index, 1);
    return index >= 0 && this.#entries.delete(variableOf(setting));
  }

  /** The app's password is of no use to a sidecar that was given another user. */
  #ownerIsSomeoneElse(app: ContainerConfig, setting: SharedSetting): boolean {
    const owner = CREDENTIALS.find(({ secret }) => secret === setting)?.owner;
    if (!owner || !this.has(owner) || this.derived.includes(variableOf(owner))) return false;
    const theirs = equivalentOf(app, owner)?.literal;
    return theirs !== undefined && theirs !== this.textOf(owner);
  }
}

function literalOf(entry: Variable | undefined): string | undefined {
  return typeof entry?.value === 'string'
    ? expand(entry.value, { variables: new Map(), unseen: [] })
    : undefined;
}

/** The app's variables that a value refers to, in an order that works. Undefined if one may be out of sight. */
function dependenciesOf(
  source: Omit<Variable, 'name'>,
  { environment }: ContainerConfig,
): Variable[] | undefined {
  const names = new Set(referencesIn(source.value ?? ''));
  for (const name of names) {
    const variable = environment.variables.get(name);
    if (!variable && environment.unseen.length > 0) return undefined;
    for (const inner of referencesIn(variable?.entry.value ?? '')) names.add(inner);
  }
  return [...environment.variables.values()].map(({ entry }) => entry).filter(({ name }) => names.has(name));
}
