/** From the flags of `inject` and `check`, or the annotations that stand for them, to the planner's options. */
import { oneOf, UsageError } from '../settings/parse.ts';
import { bareFlagOf, readSettings, SETTING_NAMES, variableOf, type Flags } from '../settings/settings.ts';
import type { InjectOptions } from './plan/options.ts';
import type { Names } from './plan/select.ts';
import { escapeReferences } from './workload/environment.ts';
import type { Variable } from './workload/pod-template.ts';

export interface NameFlags {
  readonly workload?: string[];
  readonly exclude?: string[];
}

export type InjectFlags = Flags &
  NameFlags &
  Pick<
    InjectOptions,
    'image' | 'container' | 'replaceHook' | 'spring' | 'starter' | 'shortCaches' | 'remove'
  > & {
    readonly inPlace?: boolean;
    readonly hook?: string;
    readonly classic?: boolean;
    readonly native?: boolean;
    readonly fromSecret?: string[];
  };

export const FROM_SECRET = [
  'nacos',
  'namespace',
  'username',
  'password',
  'accessKey',
  'secretKey',
  'token',
] as const;

export function namesFrom({ workload, exclude }: NameFlags): Names {
  if (workload?.length === 0) throw new UsageError('--workload is empty');
  return { workloads: workload, exclude };
}

/** Only flags count. The PRESTOP_ variables of whoever runs inject stay out of the manifests. */
export function optionsFrom(flags: InjectFlags): InjectOptions {
  if (flags.tokenFile !== undefined)
    throw new UsageError(
      'each pod gets a token of its own: leave --token-file out, or pass --from-secret token=SECRET/KEY',
    );
  for (const name of ['password', 'secretKey', 'token'] as const) {
    if (flags[name] === undefined) continue;
    throw new UsageError(
      `keep the ${bareFlagOf(name)} in a Secret, and pass --from-secret ${bareFlagOf(name)}=SECRET/KEY`,
    );
  }
  if (flags.image !== undefined && !/^\S+$/.test(flags.image))
    throw new UsageError('--image is empty or has spaces');
  const hook = flags.hook === undefined ? undefined : oneOf('exec', 'http')(flags.hook.trim());
  if ((flags.shortCaches || flags.starter) && (hook === 'http' || flags.starter === false))
    throw new UsageError(
      '--short-caches and --starter need the starter: leave out --hook http and --no-starter',
    );
  readSettings(flags, {});
  const typed = SETTING_NAMES.flatMap((name) => {
    const value = String(flags[name] ?? '').trim();
    return value ? [{ name: variableOf(name), value: escapeReferences(value) }] : [];
  });
  return {
    ...flags,
    hook,
    given: [...typed, ...(flags.fromSecret ?? []).map(secretReference)],
    isNative: flags.classic ? false : flags.native,
    ...namesFrom(flags),
  };
}

function secretReference(flag: string): Variable {
  const [, setting, name, key] = /^([\w-]+)=([a-z\d.-]+)\/([\w.-]+)$/.exec(flag) ?? [];
  const found = FROM_SECRET.find((each) => bareFlagOf(each) === setting);
  // The value is not repeated: it may be the password itself.
  if (!found)
    throw new UsageError('--from-secret takes SETTING=SECRET/KEY, such as password=nacos-login/password');
  return { name: variableOf(found), valueFrom: { secretKeyRef: { name, key } } };
}
